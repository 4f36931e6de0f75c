//! Keeps a flood of turns from an api in another process, where even refusing them takes CPU from those it serves.
//!
//! A sender that the api has told to wait is let through only a few times for each turn that the api takes from it.
//! The rest are told again to wait.

use std::ops::DerefMut;
use std::time::{Duration, Instant};

use earmark_proto::{ErrorCode, ErrorDetail, Failure, Phase};
use quick_cache::unsync::Cache;

use crate::sender::{REMEMBERED, RETRY_AFTER, Sender};

/// More than two, because the api holds to its share only an account that is refused more often than served.
const TRIES_A_TURN: u32 = 3;

/// Lets a sender of which nothing was taken find out that there is room again.
const BETWEEN_TRIES: Duration = Duration::from_millis(250);

/// What was saved up while the api had room does not let a flood through later.
const MOST_TRIES: u32 = 4096;

pub struct Throttle(Cache<Sender, Allowance>);

struct Allowance {
    tries: u32,
    /// When the sender gets a try although it has none left.
    next_try: Instant,
    /// When the last refusal, the api's or ours, lets it ask again.
    until: Instant,
}

impl Throttle {
    pub fn new() -> Self {
        Self(Cache::new(REMEMBERED))
    }

    /// Fails if `spend` would.
    pub fn check(&mut self, sender: Sender, now: Instant) -> Result<(), Failure> {
        match self.allowance(sender, now).as_deref_mut() {
            Some(allowance) if allowance.tries == 0 && now < allowance.next_try => {
                allowance.until = now + RETRY_AFTER;
                Err(refusal())
            }
            _ => Ok(()),
        }
    }

    pub fn spend(&mut self, sender: Sender, now: Instant) -> Result<(), Failure> {
        self.check(sender, now)?;
        if let Some(mut allowance) = self.allowance(sender, now) {
            allowance.tries = allowance.tries.saturating_sub(1);
            allowance.next_try = now + BETWEEN_TRIES;
        }
        Ok(())
    }

    pub fn taken(&mut self, sender: Sender, now: Instant) {
        if let Some(mut allowance) = self.allowance(sender, now) {
            allowance.tries = MOST_TRIES.min(allowance.tries + TRIES_A_TURN);
        }
    }

    pub fn refused(&mut self, sender: Sender, now: Instant) {
        let (tries, next_try) = self.allowance(sender, now).map_or((0, now), |old| (old.tries, old.next_try));
        self.0.insert(sender, Allowance { tries, next_try, until: now + RETRY_AFTER });
    }

    fn allowance(&mut self, sender: Sender, now: Instant) -> Option<impl DerefMut<Target = Allowance>> {
        self.0.get_mut(&sender).filter(|allowance| now < allowance.until)
    }
}

fn refusal() -> Failure {
    metrics::counter!("earmark_shed_total").increment(1);
    Failure::from(ErrorDetail {
        code: ErrorCode::RateLimited.into(),
        message: "this credential's turns are being refused; wait for as long as Retry-After says".into(),
        phase: Some(Phase::Authorizing.into()),
        billing_authorized: Some(false),
        ..Default::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sender::numbered;

    /// How many of 10,000 calls get through.
    fn flood(throttle: &mut Throttle, sender: u32, now: Instant) -> u32 {
        (0..10_000).filter(|_| throttle.spend(numbered(sender), now).is_ok()).count() as u32
    }

    #[test]
    fn a_refused_sender_gets_a_few_tries_for_each_turn_taken() {
        let (mut throttle, now) = (Throttle::new(), Instant::now());
        throttle.refused(numbered(0), now);
        assert_eq!(flood(&mut throttle, 0, now), 1);
        throttle.refused(numbered(0), now);
        assert_eq!(flood(&mut throttle, 0, now), 0);
        (0..2).for_each(|_| throttle.taken(numbered(0), now));
        assert_eq!(flood(&mut throttle, 0, now), 2 * TRIES_A_TURN);
        (0..5000).for_each(|_| throttle.taken(numbered(0), now));
        assert_eq!(flood(&mut throttle, 0, now), MOST_TRIES);
    }

    #[test]
    fn a_flood_gets_a_trickle_until_it_waits_as_asked_and_holds_nobody_else() {
        let (mut throttle, start) = (Throttle::new(), Instant::now());
        throttle.refused(numbered(0), start);
        throttle.taken(numbered(1), start);
        assert_eq!(flood(&mut throttle, 1, start), 10_000);
        assert_eq!([0, 1, 2, 9].map(|step| flood(&mut throttle, 0, start + step * BETWEEN_TRIES / 2)), [1, 0, 1, 1]);
        assert_eq!(flood(&mut throttle, 0, start + 9 * BETWEEN_TRIES / 2 + RETRY_AFTER), 10_000);
    }
}
