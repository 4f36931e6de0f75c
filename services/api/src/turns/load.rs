//! The turns that this replica has in hand, and the rule for taking one more.
//!
//! Overload shows late, and by then a flood has queued seconds of work. So an account that *presses*, by being
//! refused more often than served, gets only a share of a few places for turns that are *starting*: waiting for their
//! first commit. A slow CPU and a slow database both make that wait longer, so turns come in as fast as they go out.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::ids::AccountId;

/// This many turns are taken in a burst even with no CPU to spare.
const BURST: usize = 1024;

/// For each thread, about two seconds of commits.
const MOST_STARTING: usize = 2048;

/// Places for each thread: few when it is saturated, and otherwise enough to fill the database's batches.
const FEWEST_PLACES: usize = 32;
const MOST_PLACES: usize = 256;

/// Pressure halves each period down to this, and then falls by one, so that a pause does not end it.
const LINGERING: usize = 16;

#[derive(Clone, Copy)]
pub struct Request {
    pub account: AccountId,
    /// The most turns that the account may have in hand.
    pub most: usize,
    /// The account's commits are behind.
    pub is_late: bool,
    /// It is not the next step of something that was taken before, and that holds money or waits meanwhile.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Load {
    threads: usize,
    places: usize,
    is_saturated: bool,
    in_hand: Counts,
    starting: Counts,
    /// Recent refusals, less the turns taken since.
    pressure: Counts,
    /// Accounts that have lately begun to press. In a crowd, each may come too seldom to be remembered.
    crowd: usize,
}

impl Load {
    pub fn new(threads: usize) -> Self {
        Self { threads, places: MOST_PLACES, ..Self::default() }
    }

    pub fn is_shedding(&self) -> bool {
        self.pressure.total + self.crowd > 0
    }

    /// Remembers a refusal.
    pub fn refuses(&mut self, Request { account, most, is_late, is_new }: Request) -> bool {
        let (places, starting) = (self.places * self.threads, self.starting.of(account));
        let share = places / (self.starting.by_account.len() + usize::from(starting == 0));
        let is_behind = is_late
            || self.starting.total >= MOST_STARTING * self.threads
            || (self.is_saturated && self.in_hand.total >= BURST);
        let presses = self.pressure.of(account) > 0;
        let must_share = is_behind || (is_new && (presses || (share == 0 && self.crowd >= places)));
        let is_refused = (must_share && starting >= share) || self.in_hand.of(account) >= most;
        if is_refused && is_new {
            self.pressure.add(account);
            self.crowd += usize::from(!presses);
        }
        is_refused
    }

    pub fn take(&mut self, account: AccountId) {
        self.pressure.remove(account);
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
        self.pressure.fade();
        self.crowd /= 2;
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

    fn fade(&mut self) {
        self.by_account.values_mut().for_each(|count| *count = (*count / 2).max(LINGERING.min(*count - 1)));
        self.by_account.retain(|_, count| *count > 0);
        self.total = self.by_account.values().sum();
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    const MOST: usize = 1064;

    fn request(account: usize) -> Request {
        Request { account: AccountId(Uuid::from_u128(account as u128)), most: MOST, is_late: false, is_new: true }
    }

    /// How many of the turns are taken.
    fn offer(load: &mut Load, requests: impl IntoIterator<Item = Request>) -> usize {
        let take = |request: Request| (!load.refuses(request)).then(|| load.take(request.account));
        requests.into_iter().filter_map(take).count()
    }

    fn send(load: &mut Load, accounts: impl IntoIterator<Item = usize>) -> usize {
        offer(load, accounts.into_iter().map(request))
    }

    fn finish(load: &mut Load, accounts: impl IntoIterator<Item = usize>) {
        for Request { account, .. } in accounts.into_iter().map(request) {
            load.start(account);
            load.end(account);
        }
    }

    fn saturated() -> Load {
        let mut load = Load::new(1);
        (0..4).for_each(|_| load.end_period(true));
        load
    }

    /// Account 0 has flooded it, and has nothing left in hand.
    fn flooded() -> Load {
        let mut load = saturated();
        assert_eq!(send(&mut load, [0; 2000]), BURST);
        finish(&mut load, [0; BURST]);
        load.end_period(true);
        load
    }

    #[test]
    fn a_burst_is_taken_up_to_the_limit_of_its_account_or_of_the_replica() {
        assert_eq!(send(&mut Load::new(1), [0; 2000]), MOST);
        assert_eq!(send(&mut Load::new(1), 0..5000), MOST_STARTING);
    }

    #[test]
    fn a_flood_keeps_a_few_places_until_it_stops() {
        let mut load = flooded();
        assert_eq!(send(&mut load, [0; 600]), FEWEST_PLACES);
        (0..12).for_each(|_| load.end_period(true));
        assert_eq!(send(&mut load, [0; 600]), 0);
        (0..24).for_each(|_| load.end_period(true));
        assert_eq!(send(&mut load, [0; 600]), 600);
    }

    #[test]
    fn a_flood_leaves_other_accounts_their_bursts_however_many_they_are() {
        let mut load = flooded();
        assert_eq!(send(&mut load, [0; 600]), FEWEST_PLACES);
        assert_eq!(send(&mut load, [1; 300]), 300);
        assert_eq!(send(&mut load, 2..302), 300);
    }

    #[test]
    fn work_that_has_begun_goes_on_in_a_flood_of_its_own_account() {
        assert_eq!(offer(&mut flooded(), [Request { is_new: false, ..request(0) }; 600]), 600);
    }

    #[test]
    fn an_account_that_is_mostly_served_does_not_press() {
        let mut load = saturated();
        assert_eq!(offer(&mut load, [Request { most: 0, ..request(0) }; 5]), 0);
        assert_eq!(send(&mut load, [0; 600]), 600);
    }

    #[test]
    fn a_crowd_of_accounts_is_held_to_the_places_too() {
        let mut load = saturated();
        assert_eq!(send(&mut load, 0..2000), BURST);
        finish(&mut load, 0..BURST);
        load.end_period(true);
        assert_eq!(send(&mut load, 2000..2600), FEWEST_PLACES);
    }

    #[test]
    fn late_commits_hold_back_only_their_account() {
        let mut load = Load::new(1);
        assert_eq!(offer(&mut load, [Request { is_late: true, ..request(0) }; 600]), MOST_PLACES);
        assert_eq!(send(&mut load, [1; 600]), 600);
    }
}
