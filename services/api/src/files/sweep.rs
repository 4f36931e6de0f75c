//! Removes the blobs that nothing will use, and then their rows.

use futures::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

use super::{blob_key, store_failure};
use crate::app::App;
use crate::error::Result;
use crate::ids::AccountId;

const BATCH: i64 = 200;

pub async fn sweep(app: &'static App) -> Result<bool> {
    let claimed = app.db.rows(include_str!("sweep.sql"), &[&BATCH]).await?;
    let files: Vec<(AccountId, Uuid)> = claimed.iter().map(|row| (AccountId(row.get(0)), row.get(1))).collect();
    let remove = |(account, id)| async move {
        app.blobs.delete(&blob_key(account, id)).await.map_err(store_failure)?;
        app.db.execute("DELETE FROM files WHERE (account_id, id) = ($1, $2)", &[&account, &id]).await
    };
    stream::iter(files).map(Ok).try_for_each_concurrent(4, remove).await?;
    Ok(claimed.len() as i64 == BATCH)
}
