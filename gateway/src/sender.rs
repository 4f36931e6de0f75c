use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::Duration;

use http::HeaderValue;

/// How long a refusal asks its sender to wait.
pub const RETRY_AFTER: Duration = Duration::from_secs(1);

/// How many refused senders are kept in mind.
pub const REMEMBERED: usize = 100_000;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Tells requests apart by their credential, without keeping it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sender(u64);

impl Sender {
    pub fn of(credential: Option<&HeaderValue>) -> Self {
        Self(HASHER.hash_one(credential))
    }
}

#[cfg(test)]
pub fn numbered(number: u32) -> Sender {
    Sender::of(Some(&number.into()))
}
