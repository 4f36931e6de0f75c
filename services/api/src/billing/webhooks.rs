//! Delivers the feed to the operator's endpoints: in order, and at least once.

use std::time::Duration;

use earmark_connectors::webhook::Poster;
use earmark_proto::FeedEvent;
use tokio::time::{Instant, timeout};

use super::feed;
use crate::app::App;
use crate::config;
use crate::error::{Result, internal};

const PAGE: usize = 500;
const TIMEOUT: Duration = Duration::from_secs(10);

/// One replica delivers at a time. A round and one late reply fit well inside the claim.
const CLAIM: &str = "UPDATE webhook_cursors SET claimed_until = now() + interval '20 s'
                     WHERE name = $1 AND claimed_until <= now() RETURNING position";
const ROUND: Duration = Duration::from_secs(5);

/// After a failure the pause doubles, from a second to about four minutes.
const ADVANCE: &str = "UPDATE webhook_cursors SET position = greatest(position, $2),
                           failures = CASE WHEN $3 THEN failures + 1 ELSE 0 END,
                           claimed_until = now() + CASE WHEN $3 THEN interval '1 s' * 2 ^ least(failures, 8) ELSE '0' END
                       WHERE name = $1";

pub struct Webhook {
    name: String,
    events: Option<Vec<String>>,
    poster: Poster,
}

impl Webhook {
    /// A new endpoint starts at the oldest event that no reader has seen.
    pub async fn register(app: &App, name: &str, config: &config::Webhook) -> anyhow::Result<Self> {
        let poster = Poster::new(&config.url, Some(earmark_connectors::secret(&config.secret_env)?))?;
        let sql =
            "INSERT INTO webhook_cursors SELECT $1, coalesce(max(position), 0) FROM events ON CONFLICT DO NOTHING";
        app.db.execute(sql, &[&name]).await?;
        Ok(Self { name: name.into(), events: config.events.clone(), poster })
    }

    /// Returns whether there may be more to deliver at once.
    pub async fn deliver(&self, app: &App) -> Result<bool> {
        let Some(claim) = app.db.rows(CLAIM, &[&self.name]).await?.pop() else { return Ok(false) };
        let (mut position, mut failed, until): (i64, _, _) = (claim.get(0), false, Instant::now() + ROUND);
        let events = feed::after(app, position, PAGE).await?;
        for event in events.iter().take_while(|_| Instant::now() < until) {
            let is_wanted = self.events.as_ref().is_none_or(|types| types.contains(&event.r#type));
            failed = is_wanted && !self.post(event).await?;
            if failed {
                break;
            }
            position = event.event_id.parse().map_err(internal)?;
        }
        app.db.execute(ADVANCE, &[&self.name, &position, &failed]).await?;
        Ok(!failed && !events.is_empty())
    }

    async fn post(&self, event: &FeedEvent) -> Result<bool> {
        let body = serde_json::to_vec(event).map_err(internal)?;
        let cause = match timeout(TIMEOUT, self.poster.post(&event.event_id, body)).await {
            Ok(Ok(_)) => return Ok(true),
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(webhook = self.name, cause, "a webhook was not delivered and will be sent again");
        Ok(false)
    }
}
