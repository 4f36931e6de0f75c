//! Chat Completions, as OpenAI and the servers that imitate it speak it.

mod chunks;
mod message;
mod request;
mod usage;

pub(super) use chunks::Chunks;
pub(super) use request::body;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// What some servers want back with an assistant's tool calls.
#[derive(Default, Serialize, Deserialize)]
struct State {
    /// DeepSeek's and Kimi's reasoning.
    reasoning_content: String,
    /// Gemini's thought signatures, by the position of their call.
    extra_content: Vec<Option<Box<RawValue>>>,
}
