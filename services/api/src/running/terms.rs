use std::collections::BTreeMap;
use std::sync::Arc;

use earmark_proto::ToolCall;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::billing::{Micros, Rates};
use crate::identity::Credential;

/// What a turn runs on. It is stored when the turn starts, so neither a new price list nor a takeover changes it.
#[derive(Serialize, Deserialize)]
pub struct Terms {
    pub credential: Arc<Credential>,
    /// Absent for a tool node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub rates: Rates,
    pub max_output_tokens: i64,
    /// List prices. A tool that is not here is outside the turn's catalog.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, Micros>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meters: BTreeMap<String, Micros>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Job>,
}

/// The part of an automation that a turn is.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub run: Uuid,
    pub provider_key: Option<Uuid>,
    /// A tool node's tool and arguments.
    pub call: Option<(String, String)>,
}

impl Terms {
    pub fn provider_key(&self) -> Option<Uuid> {
        self.job.as_ref()?.provider_key
    }

    pub fn tool_call(&self) -> Option<ToolCall> {
        let (tool_name, text) = self.job.as_ref()?.call.clone()?;
        Some(ToolCall { tool_call_id: "node".into(), tool_name, arguments: Some(earmark_proto::Json { text }) })
    }
}
