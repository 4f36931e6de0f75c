//! How a tool call went, and the commit that stores and charges it.

use earmark_proto::{AuditEntry, AuditKind, Json, ToolCall, ToolResultEvent, UsageKind};
use serde_json::Value;

use crate::error::{Failure, Result};
use crate::files::vault::Saved;
use crate::models;
use crate::running::journal::{Answer, Entry, audit};
use crate::running::{LiveTurn, Permit, Progress, Use};

pub enum Outcome {
    Done(Json, Vec<Saved>),
    /// Sent, and then the turn was cancelled or ran out of time. It is charged.
    Abandoned,
    Failed(String),
    InDoubt,
    /// Not let through: in a few words for the audit, and at length for the model.
    Refused(&'static str, String),
    Blocked(Failure),
}

impl Outcome {
    /// A tool outside the catalog gets no events: only the model and the audit hear of it.
    pub async fn store(
        self,
        turn: &LiveTurn,
        call: ToolCall,
        is_in_catalog: bool,
        permit: Option<Permit>,
    ) -> Result<ToolResultEvent> {
        let error = |text: &str| Json::from(Value::from(text));
        let (kind, brief, result) = match &self {
            Self::Done(result, _) => (AuditKind::ToolCall, "ok", result.clone()),
            Self::Abandoned => (
                AuditKind::ToolCall,
                "stopped",
                error("The turn was stopped while this call ran. It may have taken effect."),
            ),
            Self::Failed(why) => (AuditKind::ToolCall, "failed", error(why)),
            Self::InDoubt => (
                AuditKind::ToolCall,
                "outcome unknown",
                error("A server crash interrupted this call, so its outcome is unknown."),
            ),
            Self::Refused(brief, why) => (AuditKind::Refusal, *brief, error(why)),
            Self::Blocked(block) => {
                (AuditKind::Refusal, "billing required", error(&format!("The tool did not run. {block}")))
            }
        };
        let mut noted =
            AuditEntry { tool_call_id: Some(call.tool_call_id.clone()), ..audit(kind, &call.tool_name, brief) };
        let mut answer = Answer {
            event: ToolResultEvent {
                turn_id: turn.id.to_string(),
                tool_call_id: call.tool_call_id.clone(),
                tool_name: call.tool_name.clone(),
                result: Some(result),
                is_error: !matches!(self, Self::Done(..)),
            },
            files: Vec::new(),
            was_blocked: matches!(self, Self::Blocked(_)),
            is_in_doubt: matches!(self, Self::InDoubt),
        };

        let mut record = turn.record.lock().await;
        if let Some(permit) = permit {
            let price = permit.covers;
            record.release(permit);
            if matches!(self, Self::Done(..) | Self::Abandoned) {
                let usage = Use {
                    kind: UsageKind::Tool,
                    name: call.tool_name.clone(),
                    quantity: 1,
                    charged: price,
                    ..Use::default()
                };
                noted.charged_micros = turn.charge(&mut record, usage).await?.0;
            }
        }
        if is_in_catalog && Progress::of(&call.tool_call_id, record.conversation.own()).announced.is_none() {
            record.push(Entry::Announced(call));
        }
        let saved = if let Self::Done(_, saved) = self { saved } else { Vec::new() };
        record.files.extend(saved.iter().map(|file| file.draft.id));
        answer.files.extend(saved.iter().map(|file| file.event.clone()));
        let event = answer.event.clone();
        record.audit.push(noted);
        record.push(Entry::Answered(answer));
        match models::next_call(turn, &record).filter(|_| !turn.is_stopping()) {
            Some(next) => turn.commit_before(&mut record, next).await?,
            None => turn.commit(&mut record).await?,
        }
        saved.into_iter().for_each(|file| file.draft.keep());
        Ok(event)
    }
}
