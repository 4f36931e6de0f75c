//! Turns new work away, before it costs a commit, when taking it would slow the work in hand.

use std::time::Duration;

use earmark_proto::Phase;
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Handle;
use tokio::time::sleep;

use super::load::{Load, Request};
use crate::app::App;
use crate::billing::Place;
use crate::error::{Result, rate_limited, unavailable};
use crate::ids::AccountId;

/// The CPU is saturated when no thread has had a moment's rest for this long.
const PERIOD: Duration = Duration::from_millis(200);

/// Lets repeats of running turns through to the database, which holds the exact limit.
const REPEATS: usize = 64;

pub struct Admission(Mutex<Load>);

/// Counts against its account until it is dropped.
pub struct Ticket {
    admission: &'static Admission,
    account: AccountId,
    has_started: bool,
}

impl App {
    pub fn admit(&'static self, account: AccountId, is_new: bool) -> Result<Ticket> {
        if self.is_draining() {
            return Err(unavailable("this replica is shutting down; try again"));
        }
        self.room_for(account, is_new)?.take(account);
        Ok(Ticket { admission: &self.admission, account, has_started: false })
    }

    /// Refuses, from its credential alone, a request that `admit` would refuse once it had been read.
    pub fn screen(&self, authorization: &[u8]) -> Result<()> {
        let is_shedding = self.admission.0.lock().is_shedding();
        let account = is_shedding.then(|| self.identities.known_account(authorization)).flatten();
        let Some(account) = account else { return Ok(()) };
        let place = Place::new(account, None, Phase::Authorizing);
        self.room_for(account, true).map(drop).map_err(|failure| place.explain(&self.config, failure))
    }

    fn room_for(&self, account: AccountId, is_new: bool) -> Result<MutexGuard<'_, Load>> {
        let limits = &self.config.limits;
        let (is_full, is_late) = (self.live.count() >= limits.replica_turns, self.commands.is_overloaded(account));
        let most = if is_full { 0 } else { limits.running_turns as usize + REPEATS };
        let mut load = self.admission.0.lock();
        if load.refuses(Request { account, most, is_late, is_new }) {
            metrics::counter!("earmark_shed_total").increment(1);
            return Err(rate_limited("there are more turns running than can be taken; try again"));
        }
        Ok(load)
    }
}

impl Ticket {
    pub fn start(&mut self) {
        self.admission.0.lock().start(self.account);
        self.has_started = true;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.has_started {
            self.start();
        }
        self.admission.0.lock().end(self.account);
    }
}

impl Admission {
    pub fn new(threads: usize) -> Self {
        Self(Mutex::new(Load::new(threads)))
    }

    pub async fn watch_cpu(&self) {
        let runtime = Handle::current().metrics();
        let rests = || (0..runtime.num_workers()).map(|thread| runtime.worker_park_count(thread)).sum::<u64>();
        loop {
            let before = rests();
            sleep(PERIOD).await;
            self.0.lock().end_period(rests() == before);
        }
    }
}
