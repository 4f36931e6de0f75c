//! Earmark as an MCP server: a client of the HTTP API, on stdio or inside the gateway.

mod arguments;
mod http;
mod reply;
mod tools;
mod turns;

use earmark_client::Client;
use rmcp::ServiceExt;

pub use http::mount;

pub async fn serve_stdio(client: Client) -> anyhow::Result<()> {
    tools::Earmark::new(client).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
