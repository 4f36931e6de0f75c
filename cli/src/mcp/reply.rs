//! The results of tools.

use earmark_client::Error;
use rmcp::ErrorData;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolResponse, CallToolResult};
use serde::Serialize;
use serde_json::json;

pub type Reply = Result<CallToolResult, ToolError>;

/// Its `structuredContent` is the API's error, or the envelope of a billing block.
pub struct ToolError(Error);

impl From<Error> for ToolError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoCallToolResult for ToolError {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::structured_error(json!(self.0)).into())
    }
}

pub fn structured(message: impl Serialize) -> CallToolResult {
    CallToolResult::structured(json!(message))
}
