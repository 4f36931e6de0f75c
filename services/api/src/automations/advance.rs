//! Starts the nodes that are ready. It is safe to do at any time, on any replica, as often as one likes.

use std::collections::HashMap;
use std::sync::Arc;

use earmark_proto::{ErrorCode, Node, NodeKind, trace};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{graph, template};
use crate::app::App;
use crate::chores;
use crate::error::{Result, internal, invalid};
use crate::identity::Credential;
use crate::ids::{self, AccountId, SessionId, TurnId};
use crate::running::Job;
use crate::turns::{Message, NodeStart, Submission};

#[derive(Deserialize)]
struct Ready {
    run_id: Uuid,
    id: String,
    definition: String,
    tries: i32,
    has_run: bool,
    credential: Arc<Credential>,
}

/// The runs that a task here is advancing, and whether each has changed since that task last looked.
#[derive(Default)]
pub struct Advancing(Mutex<HashMap<Uuid, bool>>);

impl Advancing {
    /// Forgets the run if it has not changed.
    fn take_change(&self, run: Uuid) -> bool {
        let mut runs = self.0.lock();
        let has_changed = runs.insert(run, false) == Some(true);
        if !has_changed {
            runs.remove(&run);
        }
        has_changed
    }
}

/// In the background, with one task for each run however many of its nodes end. If it fails, the next sweep does it.
pub fn advance(app: &'static App, account: AccountId, run: Uuid) {
    if app.advancing.0.lock().insert(run, true).is_some() {
        return;
    }
    tokio::spawn(async move {
        let sql = "SELECT * FROM ready_nodes WHERE (account_id, run_id) = ($1, $2)";
        while app.advancing.take_change(run) {
            start_all(app, app.db.all(sql, &[&account, &run]).await.unwrap_or_default()).await;
        }
    });
}

pub async fn sweep(app: &'static App) -> Result<bool> {
    chores::command_each(app, "change_run", include_str!("wakeable.sql"), &[]).await?;
    start_all(app, app.db.all("SELECT * FROM ready_nodes ORDER BY random() LIMIT 500", &[]).await?).await;
    Ok(false)
}

/// A few at a time, since each may hold a copy of a large input.
async fn start_all(app: &'static App, ready: Vec<Ready>) {
    stream::iter(ready).for_each_concurrent(32, |node| async move { start_or_fail(app, &node).await }).await;
}

async fn start_or_fail(app: &'static App, node: &Ready) {
    let Err(failure) = start(app, node).await else { return };
    let will_pass = [ErrorCode::Unavailable, ErrorCode::RateLimited, ErrorCode::InvalidState, ErrorCode::SessionBusy];
    if !failure.code().is_some_and(|code| will_pass.contains(&code)) {
        let error = failure.message().replace('\0', "");
        let command = json!({"run": node.run_id, "node": node.id, "try": node.tries + 1, "error": error});
        let _ = app.commands.run::<()>(node.credential.account, "fail_node", command).await;
    }
}

async fn start(app: &'static App, ready: &Ready) -> Result<()> {
    let node: Node = serde_json::from_str(&ready.definition).map_err(internal)?;
    let template = graph::template_of(&node).map_err(invalid)?;
    let (values, mut room) = (values(app, ready, &template).await?, app.config.limits.message_bytes);
    let provider_key = ids::optional(&node.provider_key_id, |id| ids::parse("providerKeyId", id))?;
    let (mut job, mut message, mut agent) =
        (Job { run: ready.run_id, provider_key, call: None }, Message::default(), None);
    if node.kind() == NodeKind::Tool {
        job.call = Some((node.tool, values.fill(&template, &mut room).map_err(invalid)?.to_string()));
    } else {
        let (name, found) = app.agents.get(&node.agent)?;
        // The operator's own agent starts over, so it needs the prompt again.
        message.resumes = ready.has_run && found.config.url.is_none();
        message.text =
            if message.resumes { String::new() } else { values.fill_text(&node.prompt, &mut room).map_err(invalid)? };
        message.check(app, &found.model)?;
        agent = Some((name, found));
    }
    // Of replicas that race for one try, the commit lets one start it.
    let (session, attempt) = (Uuid::new_v5(&ready.run_id, ready.id.as_bytes()), ready.tries + 1);
    let turn = TurnId(Uuid::now_v7());
    let submission = Submission {
        credential: ready.credential.clone(),
        turn,
        turn_is_given: true,
        key: turn.to_string(),
        fingerprint: Some(ready.run_id),
        session: SessionId(session),
        agent,
        max_charge: None,
        message: Some(message),
        node: Some(NodeStart { id: ready.id.clone(), attempt, job }),
        span: tracing::debug_span!(target: trace::TARGET, "turn", %turn, run = %ready.run_id),
    };
    submission.submit(app).await.map(drop)
}

/// Reads only what the template names.
async fn values(app: &App, ready: &Ready, template: &Value) -> Result<template::Values> {
    let (mut values, sources) = (template::Values::default(), template::sources(template).map_err(invalid)?);
    if sources.is_empty() {
        return Ok(values);
    }
    let nodes: Vec<&str> = sources.iter().flatten().copied().collect();
    let sql = "SELECT id, output FROM run_nodes WHERE (account_id, run_id) = ($1, $2) AND id = ANY ($3)
               UNION ALL SELECT NULL, input FROM runs WHERE (account_id, id) = ($1, $2) AND $4";
    for row in app.db.rows(sql, &[&ready.credential.account, &ready.run_id, &nodes, &sources.contains(&None)]).await? {
        let value = serde_json::from_str(row.get::<_, Option<&str>>(1).unwrap_or("null")).map_err(internal)?;
        match row.get(0) {
            Some(node) => drop(values.outputs.insert(node, value)),
            None => values.input = value,
        }
    }
    Ok(values)
}
