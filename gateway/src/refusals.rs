//! Paces 429s. Clients that ask again as soon as they are refused would otherwise take all the CPU from those served.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::unsync::Cache;
use tokio::time::sleep;

use crate::sender::{REMEMBERED, RETRY_AFTER, Sender};

/// This long's worth of refusals goes out without a wait.
const BURST: Duration = Duration::from_secs(1);

/// Bounds the connections that wait.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Waiting does not slow a flood that fills the line, and holding its connections only costs. So the line closes.
const CLOSED_FOR: Duration = Duration::from_secs(30);

pub struct Refusals(Mutex<Line>);

impl Refusals {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self(Mutex::new(Line::new(per_second, Instant::now())))
    }

    pub async fn wait_in_line(&self, sender: Sender) {
        let wait = self.0.lock().join(sender, Instant::now());
        if !wait.is_zero() {
            // Boxed, so that no other reply carries a timer.
            Box::pin(sleep(wait)).await;
        }
    }
}

struct Line {
    spacing: Duration,
    /// When the last refusal would be due without `BURST`.
    last: Instant,
    opens: Instant,
    /// When each sender may ask again. Only one that comes earlier has to wait.
    welcome: Cache<Sender, Instant>,
}

impl Line {
    fn new(per_second: NonZeroU32, now: Instant) -> Self {
        let spacing = Duration::from_secs(1) / per_second.get();
        Self { spacing, last: now, opens: now, welcome: Cache::new(REMEMBERED) }
    }

    /// How long this refusal waits.
    fn join(&mut self, sender: Sender, now: Instant) -> Duration {
        if now < self.opens {
            return Duration::ZERO;
        }
        let mut wait = Duration::ZERO;
        if self.welcome.get(&sender).is_some_and(|&welcome| now < welcome) {
            self.last = now.max(self.last) + self.spacing;
            wait = self.last.saturating_duration_since(now + BURST);
        }
        if wait >= LONGEST_WAIT {
            self.opens = now + CLOSED_FOR;
        }
        self.welcome.insert(sender, now + wait + RETRY_AFTER);
        wait.min(LONGEST_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sender::numbered;

    /// Of ten refusals a second. It is given a sender and the time, and gives the wait, both in ms.
    fn line() -> impl FnMut(u32, u64) -> u128 {
        let start = Instant::now();
        let mut line = Line::new(NonZeroU32::new(10).unwrap(), start);
        move |sender, ms| line.join(numbered(sender), start + Duration::from_millis(ms)).as_millis()
    }

    #[test]
    fn refusals_wait_only_past_their_rate() {
        let mut join = line();
        assert_eq!([0; 13].map(|_| join(0, 0)), [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 100, 200]);
        assert_eq!([join(0, 100), join(0, 1000)], [200, 0]);
    }

    #[test]
    fn a_sender_that_waits_as_it_was_asked_is_answered_at_once() {
        let mut join = line();
        assert_eq!([0; 30].map(|_| join(0, 0))[29], 1900);
        assert_eq!([join(1, 0), join(1, 1000), join(1, 1500)], [0, 0, 500]);
    }

    #[test]
    fn a_flood_that_fills_the_line_closes_it_for_a_while() {
        let mut join = line();
        assert_eq!([0; 32].map(|_| join(0, 0))[29..], [1900, 2000, 0]);
        assert_eq!([0; 32].map(|_| join(0, 29_000)), [0; 32]);
        assert_eq!([0; 12].map(|_| join(0, 30_000))[11], 100);
    }
}
