use anyhow::Context;

use super::Db;
use crate::config::Config;

refinery::embed_migrations!("../../migrations");

/// Brings the schema up to date, in one transaction. Replicas that start together take turns.
pub async fn migrate(config: &Config) -> anyhow::Result<()> {
    let db = Db::new(&config.database, 2)?;
    let (mut guard, mut client) = tokio::try_join!(db.connection(), db.connection())?;
    let lock = guard.transaction().await?;
    lock.batch_execute("SELECT pg_advisory_xact_lock(hashtext('earmark.migrations'))").await?;
    // During a rolling upgrade an older replica may restart on a newer schema.
    let runner = migrations::runner().set_grouped(true).set_abort_missing(false);
    runner.run_async(&mut **client).await.context("cannot migrate the database")?;
    Ok(lock.commit().await?)
}
