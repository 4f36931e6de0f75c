//! Paces 429s. Clients that ask again as soon as they are refused would otherwise take all the CPU from those served.

use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// This long's worth of refusals goes out without a wait.
const BURST: Duration = Duration::from_secs(1);

/// Bounds the connections that wait. One that would wait longer does not wait at all.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Refusals that wait leave together, this often, which costs less than one at a time.
const BEAT_MS: u64 = 20;

pub struct Refusals {
    spacing: Duration,
    start: Instant,
    /// When the last refusal would be due without `BURST`, since `start`.
    last: Mutex<Duration>,
}

impl Refusals {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self { spacing: Duration::from_secs(1) / per_second.get(), start: Instant::now(), last: Mutex::default() }
    }

    pub async fn wait_in_line(&self) {
        if let Some(due) = self.join(self.start.elapsed()) {
            // Boxed, so that no other reply carries a timer.
            Box::pin(sleep_until(self.start + due)).await;
        }
    }

    /// When this refusal is due, unless that is now.
    fn join(&self, now: Duration) -> Option<Duration> {
        let mut last = self.last.lock();
        let next = now.max(*last) + self.spacing;
        if next > now + BURST + LONGEST_WAIT {
            return None;
        }
        *last = next;
        let due = last.checked_sub(BURST).filter(|&due| due > now)?;
        Some(Duration::from_millis((due.as_millis() as u64).next_multiple_of(BEAT_MS)))
    }
}

#[test]
fn refusals_wait_only_past_their_rate_and_never_long() {
    let refusals = Refusals::new(NonZeroU32::new(10).unwrap());
    let join = |second| refusals.join(Duration::from_secs(second)).map_or(0, |due| due.as_millis());
    let due: Vec<_> = (0..100).map(|_| join(0)).collect();
    assert_eq!(due[..12], [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 100, 200]);
    assert_eq!(due[59..61], [5000, 0]);
    assert_eq!([join(3), join(7)], [5100, 0]);
}
