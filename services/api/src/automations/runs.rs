//! Starts, shows, resumes and cancels runs.

use earmark_proto::{Automation, Failure, Json, ListRunsRequest, ListRunsResponse, NodeRun, Run, StartRunRequest};
use futures::future::{join_all, try_join_all};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::metadata::MetadataMap;
use uuid::Uuid;

use super::{advance, definitions};
use crate::app::App;
use crate::db::Page;
use crate::error::{Result, internal, invalid, label, not_found};
use crate::identity::Credential;
use crate::ids::{self, TurnId};
use crate::turns::{self, StoredTurn};

const RUNS: &str = include_str!("run.sql");
const SIZES: &str = include_str!("run_size.sql");

#[derive(Deserialize)]
struct Stored {
    input_json: Option<String>,
    blocked_turn: Option<TurnId>,
    stored_nodes: Vec<StoredNode>,
    #[serde(flatten)]
    rest: Run,
}

#[derive(Deserialize)]
struct StoredNode {
    output_json: Option<String>,
    #[serde(flatten)]
    rest: NodeRun,
}

impl Stored {
    async fn into_proto(self, app: &App, owner: &Credential) -> Result<Run> {
        let json = |text: Option<String>| text.map(|text| Json { text });
        let nodes = self.stored_nodes.into_iter().map(|node| NodeRun { output: json(node.output_json), ..node.rest });
        let mut run = Run { nodes: nodes.collect(), input: json(self.input_json), ..self.rest };
        if let Some(turn) = self.blocked_turn
            && let Some(Failure::Blocked(block)) = StoredTurn::read(app, owner.account, None, turn).await?.failure(app)
        {
            run.billing_block = Some(*block);
        }
        Ok(run)
    }
}

pub async fn start_by_request(app: &'static App, owner: &Credential, request: StartRunRequest) -> Result<Run> {
    let automation = definitions::get(app, owner, ids::parse("automationId", &request.automation_id)?).await?;
    let input =
        request.input.map(|input| input.parse().map_err(|error| invalid(format!("input is not JSON: {error}"))));
    let key = match label("idempotencyKey", &request.idempotency_key)? {
        "" => Uuid::new_v4().to_string(),
        key => format!("key {key}"),
    };
    get(app, owner, start(app, owner, automation, &key, input.transpose()?, json!({})).await?).await
}

/// `command` has the tick of a scheduled run.
pub async fn start(
    app: &'static App,
    owner: &Credential,
    automation: Automation,
    key: &str,
    input: Option<Value>,
    mut command: Value,
) -> Result<Uuid> {
    let nodes = automation.nodes.iter().enumerate().map(|(position, node)| {
        Ok(json!({"id": node.id, "position": position, "after": node.after, "definition": serde_json::to_string(node).map_err(internal)?}))
    });
    command["nodes"] = nodes.collect::<Result<_>>()?;
    command["id"] = json!(Uuid::now_v7());
    command["user_id"] = json!(owner.user);
    command["credential"] = json!(owner);
    command["automation_id"] = json!(automation.automation_id);
    command["idempotency_key"] = json!(key);
    command["input"] = json!(input.map(|input| input.to_string()));
    command["open_limit"] = json!(app.config.limits.open_turns);
    let run = app.commands.run(owner.account, "start_run", command).await?;
    advance(app, owner.account, run);
    Ok(run)
}

pub async fn get(app: &App, owner: &Credential, id: Uuid) -> Result<Run> {
    let stored: Option<Stored> =
        app.db.first(&format!("{RUNS} AND r.id = $3"), &[&owner.account, &owner.user, &id]).await?;
    stored.ok_or_else(|| not_found("run"))?.into_proto(app, owner).await
}

pub async fn list(app: &App, owner: &Credential, request: ListRunsRequest) -> Result<ListRunsResponse> {
    let page = Page::<Uuid>::new(request.page_size, &request.page_token)?;
    let only = ids::optional(&request.automation_id, |id| ids::parse("automationId", id))?;
    let rest = "AND ($3 IS NULL OR r.id < $3) AND ($4 IS NULL OR automation_id = $4) ORDER BY r.id DESC";
    let [sql, sizes] = [RUNS, SIZES].map(|all| format!("{all} {rest}"));
    let (stored, next_page_token) = app
        .db
        .page_of_large::<Stored, _>(&sql, &sizes, &[&owner.account, &owner.user, &page.after, &only], &page)
        .await?;
    Ok(ListRunsResponse {
        runs: try_join_all(stored.into_iter().map(|run| run.into_proto(app, owner))).await?,
        next_page_token,
    })
}

pub async fn resume(app: &'static App, owner: &Credential, id: Uuid) -> Result<Run> {
    change(app, owner, id, "resume").await?;
    advance(app, owner.account, id);
    get(app, owner, id).await
}

pub async fn cancel(app: &App, metadata: &MetadataMap, owner: &Credential, id: Uuid) -> Result<Run> {
    let running = change(app, owner, id, "cancel").await?;
    join_all(running.into_iter().map(|turn| turns::signal_cancel(app, metadata, owner, turn))).await;
    get(app, owner, id).await
}

async fn change(app: &App, owner: &Credential, id: Uuid, change: &str) -> Result<Vec<TurnId>> {
    app.commands
        .run(owner.account, "change_run", json!({"run": id, "user": owner.user, "credential": owner, "change": change}))
        .await
}
