//! Turns new work away, before it costs a commit, when taking it would slow the work in hand.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::sleep;

use crate::app::App;
use crate::error::{Result, rate_limited, unavailable};
use crate::ids::AccountId;

/// This many turns are taken even with no CPU to spare: enough to keep it busy, and few enough to end soon.
const ALWAYS_TAKEN: usize = 512;

/// The CPU is saturated when no thread has had a moment's rest for this long.
const RESTLESS: Duration = Duration::from_millis(200);

/// Lets repeats of running turns through to the database, which holds the exact limit.
const REPEATS: usize = 64;

#[derive(Default)]
pub struct Admission {
    /// Submissions that are committing or running here.
    by_account: Mutex<HashMap<AccountId, usize>>,
    total: AtomicUsize,
    is_saturated: AtomicBool,
}

/// Counts against its account until it is dropped.
pub struct Ticket(&'static Admission, AccountId);

impl App {
    pub fn admit(&'static self, account: AccountId) -> Result<Ticket> {
        if self.is_draining() {
            return Err(unavailable("this replica is shutting down; try again"));
        }
        let (admission, limits) = (&self.admission, &self.config.limits);
        let count = *admission.by_account.lock().entry(account).and_modify(|count| *count += 1).or_insert(1);
        let (in_hand, ticket) = (admission.total.fetch_add(1, Relaxed), Ticket(admission, account));
        // An account with nothing in hand is not what fills the CPU, so it is turned away last.
        let share = if count == 1 { 2 * ALWAYS_TAKEN } else { ALWAYS_TAKEN };
        let is_full =
            self.live.count() >= limits.replica_turns || (in_hand >= share && admission.is_saturated.load(Relaxed));
        if is_full || count > limits.running_turns as usize + REPEATS || self.commands.is_overloaded(account) {
            metrics::counter!("earmark_shed_total").increment(1);
            return Err(rate_limited("there are more turns running than can be taken; try again"));
        }
        Ok(ticket)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.total.fetch_sub(1, Relaxed);
        let mut by_account = self.0.by_account.lock();
        if let Some(count) = by_account.remove(&self.1).filter(|&count| count > 1) {
            by_account.insert(self.1, count - 1);
        }
    }
}

impl Admission {
    pub async fn watch_cpu(&self) {
        let runtime = Handle::current().metrics();
        let rests = || (0..runtime.num_workers()).map(|thread| runtime.worker_park_count(thread)).sum::<u64>();
        loop {
            let before = rests();
            sleep(RESTLESS).await;
            self.is_saturated.store(rests() == before, Relaxed);
        }
    }
}
