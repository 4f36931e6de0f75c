//! Cron ticks. Every replica looks for them, and the commit that starts a run lets one of them have each.

use chrono::{DateTime, SubsecRound, Utc};
use croner::Cron;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{definitions, runs};
use crate::app::App;
use crate::error::{Result, invalid};
use crate::identity::Credential;

#[derive(Deserialize)]
struct Due {
    id: Uuid,
    credential: Credential,
    tick: DateTime<Utc>,
    now: DateTime<Utc>,
}

fn tick_after(schedule: &str, time: DateTime<Utc>) -> Result<DateTime<Utc>> {
    let next = schedule.parse::<Cron>().and_then(|cron| cron.find_next_occurrence(&time.trunc_subsecs(0), false));
    next.map_err(|error| invalid(format!("schedule is not a cron expression that will come: {error}")))
}

pub async fn first_tick(app: &App, schedule: &str) -> Result<Option<DateTime<Utc>>> {
    if schedule.is_empty() {
        return Ok(None);
    }
    tick_after(schedule, app.db.rows("SELECT clock()", &[]).await?[0].get(0)).map(Some)
}

/// Ticks that passed while no replica was up become one run.
pub async fn start_due(app: &'static App) -> Result<bool> {
    let sql = "SELECT id, credential, next_run_at AS tick, clock() AS now FROM automations
               WHERE next_run_at <= clock() ORDER BY next_run_at LIMIT 200";
    let due: Vec<Due> = app.db.all(sql, &[]).await?;
    let start = |Due { id, credential, tick, now }| async move {
        let automation = definitions::get(app, &credential, id).await?;
        let ticks = json!({"tick": tick, "next_tick": tick_after(&automation.schedule, now).ok()});
        runs::start(app, &credential, automation, &format!("tick {tick}"), None, ticks).await
    };
    let started = futures::future::join_all(due.into_iter().map(start)).await;
    Ok(started.len() == 200 && started.iter().any(Result::is_ok))
}
