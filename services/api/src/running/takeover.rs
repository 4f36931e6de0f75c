//! Adopts running turns that have no owner, and goes on from their last commit.

use std::time::Duration;

use earmark_proto::{AuditKind, ErrorCode, trace};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::journal::{self, Entry, audit};
use super::{Conversation, Ending, LiveTurn, Outset, Started, Terms};
use crate::app::App;
use crate::billing::Micros;
use crate::error::Result;
use crate::ids::{AccountId, TurnId, UserId};

/// A turn that keeps losing its owner may be what kills them. A handover is no loss.
const MOST_ATTEMPTS: i32 = 6;

/// This replica's own turns are listed too: a start whose reply was lost leaves one that nobody runs.
/// Reading in the order of `open_turns` lets Postgres mark the entries of finished turns dead, here and elsewhere.
/// With a subquery for each row it would think this dear, and spend 100 ms compiling it every time.
const CANDIDATES: &str = r#"
    SELECT account_id AS account, user_id AS "user", id AS turn, attempt
    FROM turns
    WHERE state <= 'running' AND state = 'running' AND CASE
        WHEN owner = $1 THEN $2 AND state_times[cardinality(state_times)] < clock() - make_interval(secs => $3)
        ELSE (owner = ANY (ARRAY(SELECT id FROM live_replicas))) IS NOT TRUE
    END
    ORDER BY expires_at LIMIT 100000"#;

#[derive(Deserialize)]
struct Orphan {
    account: AccountId,
    user: UserId,
    turn: TurnId,
    attempt: i32,
}

#[derive(Deserialize)]
struct Adopted {
    #[serde(flatten)]
    started: Started,
    resumed: Resumed,
}

#[derive(Deserialize)]
struct Resumed {
    agent: String,
    terms: Terms,
    attempt: i32,
    commits: i32,
    charged: Micros,
    cancelled: bool,
    seconds_left: f64,
}

pub async fn adopt_orphans(app: &'static App, own_too: bool) -> Result<bool> {
    if app.is_draining() || !app.replica.is_steady() {
        return Ok(false);
    }
    let grace = app.config.turns.lease.as_secs_f64() / 2.0;
    let mut orphans: Vec<Orphan> = app.db.all(CANDIDATES, &[&app.replica.id, &own_too, &grace]).await?;
    orphans.retain(|orphan| {
        app.live.get(orphan.account, orphan.user, orphan.turn).is_none_or(|turn| turn.attempt < orphan.attempt)
    });
    orphans.truncate(app.config.limits.replica_turns.saturating_sub(app.live.count()));
    // A refusal means that another replica was quicker.
    join_all(orphans.into_iter().map(|orphan| adopt(app, orphan))).await;
    Ok(false)
}

async fn adopt(app: &'static App, orphan: Orphan) -> Result<()> {
    let command =
        json!({"turn": orphan.turn, "attempt": orphan.attempt, "owner": app.replica.id, "claim": Uuid::new_v4()});
    let note = journal::encode(&[audit(AuditKind::Takeover, "", "ok")], &[Entry::TakenOver(orphan.attempt + 1)]);
    let (Adopted { started, resumed }, row) =
        app.commands.run_journaled(orphan.account, "adopt", command, note).await?;
    let Resumed { agent, terms, attempt, commits, charged, cancelled, seconds_left } = resumed;
    tracing::info!(turn = %orphan.turn, attempt, "adopted a turn");
    metrics::counter!("earmark_takeovers_total").increment(1);

    let conversation = Conversation::new(journal::decode(row.get(1))?, started.window_from);
    let handovers = conversation.own().iter().filter(|entry| matches!(entry, Entry::HandedOver(_))).count();
    let outset = Outset { agent, terms, attempt, commits, charged, time_left: Duration::from_secs_f64(seconds_left) };
    let span = tracing::debug_span!(target: trace::TARGET, "turn", turn = %orphan.turn, attempt);
    let turn = LiveTurn::register(app, started, outset, conversation, span);
    if cancelled {
        turn.stop(Ending::Cancelled);
    } else if attempt - handovers as i32 > MOST_ATTEMPTS {
        turn.stop(Ending::failed(ErrorCode::Unavailable, "the turn lost its server too many times"));
    }
    app.owners.spawn(super::run(turn));
    Ok(())
}
