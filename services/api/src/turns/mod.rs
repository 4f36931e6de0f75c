//! Turns and sessions as their users see them. What happens while one runs is in `running`.

mod admission;
mod command;
mod control;
mod intake;
mod load;
mod message;
mod service;
mod sessions;
mod stored;
mod submit;
mod watch;

pub use admission::Admission;
pub use control::{expire, signal_cancel};
pub use message::Message;
pub use service::Turns;
pub use sessions::apply_retention;
pub use stored::StoredTurn;
pub use submit::{NodeStart, Submission};
