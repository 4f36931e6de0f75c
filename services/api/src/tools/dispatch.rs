//! Sends a permitted call to its tool, and makes what comes back fit for the model.

use earmark_proto::{InvokeToolRequest, InvokeToolResponse, Json, ToolCall, ToolFile, trace};
use serde_json::json;
use tokio::time::timeout;
use tracing::Instrument;

use super::outcome::Outcome;
use super::tool::{Target, Tool};
use crate::error::Result;
use crate::files::vault;
use crate::running::{LiveTurn, Permit};

const MOST_RESULT_BYTES: usize = 100_000;
const MOST_NODE_RESULT_BYTES: usize = 1 << 20;
const MOST_FILES: usize = 100;

pub async fn send(turn: &LiveTurn, tool: &Tool, call: &ToolCall, _: &Permit) -> Outcome {
    let abandoned = async {
        let ending = turn.stopped().await;
        if !ending.abandons_tool_calls() {
            std::future::pending::<()>().await;
        }
    };
    let span = tracing::debug_span!(target: trace::TARGET, "tool", tool = tool.spec.name);
    let reply = tokio::select! {
        biased;
        reply = timeout(tool.timeout, invoke(turn, tool, call)).instrument(span) => reply,
        () = abandoned => return Outcome::Abandoned,
    };
    let outcome = match reply {
        Ok(Ok(reply)) if reply.files.len() > MOST_FILES => Err(format!("it returned more than {MOST_FILES} files")),
        Ok(Ok(reply)) => {
            keep(turn, tool, reply).await.map_err(|failure| format!("its files could not be saved: {failure}"))
        }
        Ok(Err(why)) => Err(why),
        Err(_) => Err(format!("it timed out after {:?}", tool.timeout)),
    };
    metrics::counter!("earmark_tool_calls_total", "outcome" => if outcome.is_ok() { "ok" } else { "failed" })
        .increment(1);
    outcome.unwrap_or_else(|why| Outcome::Failed(format!("The tool failed: {why}")))
}

async fn invoke(turn: &LiveTurn, tool: &Tool, call: &ToolCall) -> Result<InvokeToolResponse, String> {
    let arguments = call.arguments.clone().unwrap_or_default();
    match &tool.target {
        Target::BuiltIn(tool) => {
            tool.run(turn, &arguments, most_bytes(turn)).await.map_err(|failure| failure.to_string())
        }
        Target::Remote(endpoint) => {
            let request = InvokeToolRequest {
                tool_call_id: call.tool_call_id.clone(),
                turn_id: turn.id.to_string(),
                account_id: turn.account.to_string(),
                user_id: turn.user.to_string(),
                account_external_id: turn.started.account_external_id.clone(),
                user_external_id: turn.started.user_external_id.clone(),
                tool_name: call.tool_name.clone(),
                arguments: Some(arguments),
            };
            endpoint.invoke(request).await.map_err(|error| error.to_string())
        }
    }
}

/// A result may take about a third of the model's room.
fn most_bytes(turn: &LiveTurn) -> usize {
    turn.model().map_or(MOST_NODE_RESULT_BYTES, |(model, _)| MOST_RESULT_BYTES.min(model.prompt_budget() as usize))
}

/// Saves the files. A result that is too long is saved too, and the model gets its start.
async fn keep(turn: &LiveTurn, tool: &Tool, reply: InvokeToolResponse) -> Result<Outcome> {
    let (mut result, mut saved) = (reply.result.unwrap_or_else(|| Json { text: "null".into() }), Vec::new());
    for file in reply.files {
        saved.push(vault::save(turn, file).await?);
    }
    if result.text.len() > most_bytes(turn) {
        // Half, because escaping makes text longer.
        let start = result.text[..result.text.floor_char_boundary(most_bytes(turn) / 2)].to_owned();
        let name = format!("{}-result.json", tool.spec.name);
        let whole =
            vault::save(turn, ToolFile { name, media_type: "application/json".into(), content: result.text.into() })
                .await?;
        let note = format!(
            "The result has {} bytes, so it is truncated here. The whole of it is in the Vault.",
            whole.event.size_bytes
        );
        result = json!({"note": note, "vaultFileId": whole.event.vault_file_id, "start": start}).into();
        saved.push(whole);
    }
    Ok(Outcome::Done(result, saved))
}
