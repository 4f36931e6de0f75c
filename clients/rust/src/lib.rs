#![doc = include_str!("../README.md")]

mod attachment;
mod calls;
mod client;
mod error;
mod events;
mod retry;
mod submit;
mod turn;

pub use attachment::Attachment;
pub use calls::Download;
pub use client::Client;
pub use earmark_proto as proto;
pub use error::{Error, Result};
pub use submit::Message;
pub use turn::{Answer, TurnStream};
