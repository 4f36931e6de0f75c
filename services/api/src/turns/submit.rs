//! The first of a turn's two commits: reserve its money and, if its message is here, start it.

use std::sync::Arc;

use earmark_proto::trace;
use futures::FutureExt;
use tracing::Span;
use uuid::Uuid;

use super::Message;
use super::admission::Ticket;
use super::command::{Command, Need, NodeTry, Outcome, Start};
use crate::app::App;
use crate::billing::{Micros, patiently};
use crate::error::{Result, internal, invalid, unavailable};
use crate::identity::Credential;
use crate::ids::{SessionId, TurnId, fingerprint};
use crate::models::{Agent, Size};
use crate::running::journal::{self, Entry};
use crate::running::{self, Conversation, Job, LiveTurn, Outset, Terms};
use crate::tools::Tool;

pub struct Submission {
    pub credential: Arc<Credential>,
    pub turn: TurnId,
    pub turn_is_given: bool,
    pub key: String,
    /// Absent when the turn has been created already.
    pub fingerprint: Option<Uuid>,
    pub session: SessionId,
    /// Absent for a tool node.
    pub agent: Option<(&'static str, &'static Agent)>,
    pub max_charge: Option<i64>,
    pub message: Option<Message>,
    pub node: Option<NodeStart>,
    pub span: Span,
}

pub struct NodeStart {
    pub id: String,
    pub attempt: i32,
    pub job: Job,
}

pub enum Submitted {
    Started(Arc<LiveTurn>),
    /// The turn is stored, and this request does not run it.
    Existing(TurnId),
}

impl Submission {
    /// Runs in a task of its own: a turn whose commit lands must get its owner even if its client has gone.
    pub async fn submit(self, app: &'static App) -> Result<Submitted> {
        let ticket = app.admit(self.credential.account, self.fingerprint.is_some() && self.node.is_none())?;
        app.owners.spawn(self.commit(app, ticket)).await.map_err(internal)?
    }

    async fn commit(mut self, app: &'static App, mut ticket: Ticket) -> Result<Submitted> {
        let (config, agent) = (&app.config, self.agent.map_or("", |(name, _)| name));
        let (node, job) = self.node.take().map(|NodeStart { id, attempt, job }| ((id, attempt, job.run), job)).unzip();
        let (terms, tools) = self.terms(app, job)?;
        let start = self.message.as_ref().map(|message| Start {
            message_hash: message.hash(),
            title: node.is_none().then(|| message.title()),
            files: message.files.iter().map(|file| file.file_id.clone()).collect(),
            terms: &terms,
            owner: app.replica.id,
            claim: Uuid::new_v4(),
        });
        let (entries, first_entries) =
            self.message.take().map(|message| message.into_entries(self.turn)).unwrap_or_default();
        let mut command = Command {
            turn: self.turn,
            turn_is_given: self.turn_is_given,
            user: self.credential.user,
            api_key: self.credential.api_key,
            key: &self.key,
            key_id: fingerprint(&[self.credential.user.0.as_bytes(), self.key.as_bytes()]),
            fingerprint: self.fingerprint,
            session: self.session,
            agent,
            max_charge: self.max_charge,
            seconds: if start.is_some() { config.turns.run_deadline } else { config.turns.submit_window }.as_secs_f64(),
            open_limit: config.limits.open_turns,
            running_limit: config.limits.running_turns,
            patient: true,
            model: terms.model.as_deref(),
            need: self.need(app, &terms, &tools, &entries),
            start,
            node: node.as_ref().map(|(node, attempt, run)| NodeTry { run: *run, node, r#try: *attempt }),
        };
        let mut patience = patiently();
        let (outcome, row) = loop {
            command.patient = patience.is_left();
            let attempt =
                app.commands.run_journaled(self.credential.account, "submit", &command, first_entries.clone()).await;
            if !patience.waits_after(&attempt).await {
                break attempt?;
            }
        };
        let started = match outcome {
            Outcome::Started(started) => started,
            Outcome::Existing { existing } => return Ok(Submitted::Existing(existing)),
        };
        ticket.start();
        let mut history = journal::decode(row.get(1))?;
        history.extend(entries);
        let conversation = Conversation::new(history, started.window_from);
        let time_left = config.turns.run_deadline;
        let outset = Outset { agent: agent.into(), terms, attempt: 1, commits: 1, charged: Micros::ZERO, time_left };
        let turn = LiveTurn::register(app, started, outset, conversation, self.span);
        app.owners.spawn(running::run(turn.clone()).map(|()| drop(ticket)));
        Ok(Submitted::Started(turn))
    }

    fn terms(&self, app: &App, job: Option<Job>) -> Result<(Terms, Vec<Arc<Tool>>)> {
        let credential = self.credential.clone();
        let mut terms = Terms {
            credential,
            model: None,
            rates: Default::default(),
            max_output_tokens: 0,
            tools: Default::default(),
            meters: Default::default(),
            job,
        };
        let tools = match (self.agent, terms.tool_call()) {
            (Some((_, Agent { config, model })), _) => {
                let most =
                    self.message.as_ref().and_then(|message| message.max_output_tokens).map_or(i64::MAX, i64::from);
                terms.model = Some(model.name.clone());
                terms.max_output_tokens = model.config.max_output_tokens.min(most);
                terms.meters = config.meters.iter().map(|(meter, price)| (meter.clone(), price.0)).collect();
                if terms.provider_key().is_none() {
                    terms.rates = model.config.price.into();
                }
                app.catalog.of([config].into_iter())
            }
            (None, call) => {
                let name = call.unwrap_or_default().tool_name;
                vec![app.published_tool(&name).ok_or_else(|| match app.catalog.is_awaited(&name) {
                    true => unavailable("the tool's MCP server is away"),
                    false => invalid("the tool is no longer published"),
                })?]
            }
        };
        terms.tools = tools.iter().map(|tool| (tool.spec.name.clone(), tool.list_price())).collect();
        Ok((terms, tools))
    }

    /// The first model call at list price. A tool node's hold comes with its call, as any tool's does.
    fn need(&self, app: &App, terms: &Terms, tools: &[Arc<Tool>], entries: &[Entry]) -> Need {
        let Some((_, Agent { config, model })) = self.agent else { return Need::default() };
        let size = Size::of_preamble(&config.instructions, tools.iter().map(|tool| &tool.spec))
            + Size::of_entries(entries, model.prompt_budget());
        let call = model.action(terms.rates, 100, size, terms.max_output_tokens);
        Need {
            minimum: call.minimum,
            wanted: if entries.is_empty() { app.config.turns.hold.0.max(call.minimum) } else { call.wanted },
            history_rate: terms.rates.dearest_input(),
            history_room: model.config.context_tokens - model.billable(size),
        }
    }
}

pub fn span(turn: TurnId, metadata: &tonic::metadata::MetadataMap) -> Span {
    trace::follow(tracing::debug_span!(target: trace::TARGET, "turn", %turn), metadata)
}
