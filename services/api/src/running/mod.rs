//! A turn while it runs. One task on one replica owns it, and is the only writer of its journal and its charge.

mod agent;
mod conversation;
mod ending;
mod feed;
pub mod journal;
mod live;
mod meters;
mod owner;
mod payment;
mod record;
mod registry;
mod takeover;
mod terms;

pub use agent::OwnAgent;
pub use conversation::{Conversation, Progress};
pub use ending::{Ending, Verdict};
pub use feed::{Cursor, Feed};
pub use live::{LiveTurn, Outset, Started};
pub use owner::run;
pub use payment::{Action, Permit, Use};
pub use record::Record;
pub use registry::{Found, Registry};
pub use takeover::adopt_orphans;
pub use terms::{Job, Terms};
