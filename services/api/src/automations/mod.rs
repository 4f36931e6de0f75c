//! Graphs of agent and tool nodes. Each node runs as a turn; `migrations/V9__automations.sql` keeps the runs.

mod advance;
mod definitions;
mod graph;
mod provider_keys;
mod runs;
mod schedule;
mod sealing;
mod service;
mod template;

pub use advance::{Advancing, advance, sweep};
pub use provider_keys::{open as open_provider_key, reseal};
pub use schedule::start_due;
pub use sealing::Sealer;
pub use service::Automations;
