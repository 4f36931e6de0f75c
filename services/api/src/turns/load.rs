//! The turns that this replica has in hand, and the rule for taking one more.
//!
//! Overload shows late, and by then a flood has queued seconds of work. So once an account has been refused, and for
//! as long as it presses on, it gets only a share of a few places for turns that are *starting*: waiting for their
//! first commit. A slow CPU and a slow database both make that wait longer, so turns come in as fast as they go out.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::ids::AccountId;

/// This many turns are taken in a burst even with no CPU to spare.
const BURST: usize = 1024;

/// For each thread, about two seconds of commits.
const MOST_STARTING: usize = 2048;

/// Places for each thread: few when it is saturated, and otherwise enough to fill the database's batches.
const FEWEST_PLACES: usize = 16;
const MOST_PLACES: usize = 128;

#[derive(Default)]
pub struct Load {
    threads: usize,
    places: usize,
    is_saturated: bool,
    in_hand: Counts,
    starting: Counts,
    /// In this period, and in the one before.
    refused: [HashSet<AccountId>; 2],
}

impl Load {
    pub fn new(threads: usize) -> Self {
        Self { threads, places: MOST_PLACES, ..Self::default() }
    }

    pub fn is_shedding(&self) -> bool {
        self.refused.iter().any(|refused| !refused.is_empty())
    }

    /// Remembers a refusal. The account may have `most` turns in hand, and `is_late` says that its commits are.
    pub fn refuses(&mut self, account: AccountId, most: usize, is_late: bool) -> bool {
        let starting = self.starting.of(account);
        let share = self.places * self.threads / (self.starting.by_account.len() + usize::from(starting == 0));
        let is_behind = is_late
            || self.starting.total >= MOST_STARTING * self.threads
            || (self.is_saturated && self.in_hand.total >= BURST);
        // With more accounts than places, it is the crowd that presses on.
        let presses = || match share {
            0 => self.is_shedding(),
            _ => self.refused.iter().any(|refused| refused.contains(&account)),
        };
        let is_refused = (starting >= share && (is_behind || presses())) || self.in_hand.of(account) >= most;
        if is_refused {
            self.refused[0].insert(account);
        }
        is_refused
    }

    pub fn take(&mut self, account: AccountId) {
        self.in_hand.add(account);
        self.starting.add(account);
    }

    pub fn start(&mut self, account: AccountId) {
        self.starting.remove(account);
    }

    pub fn end(&mut self, account: AccountId) {
        self.in_hand.remove(account);
    }

    pub fn end_period(&mut self, is_saturated: bool) {
        let places = if is_saturated { self.places / 2 } else { self.places + self.places / 4 };
        (self.places, self.is_saturated) = (places.clamp(FEWEST_PLACES, MOST_PLACES), is_saturated);
        self.refused[1] = std::mem::take(&mut self.refused[0]);
    }
}

#[derive(Default)]
struct Counts {
    by_account: HashMap<AccountId, usize>,
    total: usize,
}

impl Counts {
    fn of(&self, account: AccountId) -> usize {
        self.by_account.get(&account).copied().unwrap_or_default()
    }

    fn add(&mut self, account: AccountId) {
        *self.by_account.entry(account).or_default() += 1;
        self.total += 1;
    }

    fn remove(&mut self, account: AccountId) {
        let Entry::Occupied(mut count) = self.by_account.entry(account) else { return };
        self.total -= 1;
        *count.get_mut() -= 1;
        if *count.get() == 0 {
            count.remove();
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    fn account(number: usize) -> AccountId {
        AccountId(Uuid::from_u128(number as u128))
    }

    /// How many of the turns are taken.
    fn send(load: &mut Load, accounts: impl IntoIterator<Item = usize>) -> usize {
        accounts.into_iter().filter(|&number| offer(load, account(number), false)).count()
    }

    fn offer(load: &mut Load, account: AccountId, is_late: bool) -> bool {
        (!load.refuses(account, 1064, is_late)).then(|| load.take(account)).is_some()
    }

    fn finish(load: &mut Load, accounts: impl IntoIterator<Item = usize>) {
        for account in accounts.into_iter().map(account) {
            load.start(account);
            load.end(account);
        }
    }

    fn saturated() -> Load {
        let mut load = Load::new(1);
        (0..3).for_each(|_| load.end_period(true));
        load
    }

    #[test]
    fn a_burst_is_taken_up_to_the_limit_of_its_account_or_of_the_replica() {
        assert_eq!(send(&mut Load::new(1), [0; 2000]), 1064);
        assert_eq!(send(&mut Load::new(1), 0..5000), MOST_STARTING);
    }

    #[test]
    fn a_flood_keeps_a_few_places_until_it_stops_and_leaves_others_their_burst() {
        let mut load = saturated();
        assert_eq!(send(&mut load, [0; 2000]), BURST);
        assert_eq!(send(&mut load, [1; 100]), FEWEST_PLACES / 2);
        finish(&mut load, [0; BURST].into_iter().chain([1; FEWEST_PLACES / 2]));

        load.end_period(true);
        assert_eq!(send(&mut load, [0; 600]), FEWEST_PLACES);
        assert_eq!(send(&mut load, [2; 100]), 100);
        (0..2).for_each(|_| load.end_period(true));
        assert_eq!(send(&mut load, [0; 100]), 100);
    }

    #[test]
    fn a_crowd_of_accounts_is_held_to_the_places_too() {
        let mut load = saturated();
        assert_eq!(send(&mut load, 0..2000), BURST);
        finish(&mut load, 0..BURST);
        assert_eq!(send(&mut load, 2000..2600), FEWEST_PLACES);
    }

    #[test]
    fn late_commits_hold_back_only_their_account() {
        let mut load = Load::new(1);
        assert_eq!((0..600).filter(|_| offer(&mut load, account(0), true)).count(), MOST_PLACES);
        assert_eq!(send(&mut load, [1; 600]), 600);
    }
}
