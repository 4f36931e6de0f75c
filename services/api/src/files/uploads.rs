//! Streams a turn's file to the blob store, between two commits that check the reservation.

use std::io;

use aws_lc_rs::digest::{Context, SHA256};
use bytes::{Bytes, BytesMut};
use earmark_proto::{ErrorCode, Phase, Upload, UploadFileRequest, upload_id};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::draft::Draft;
use super::kind::{HEAD_BYTES, Inspector};
use super::{file_name, store_failure};
use crate::app::App;
use crate::billing::Place;
use crate::config::Media;
use crate::error::{Failure, Result, internal, invalid, too_large, within};
use crate::identity::Credential;
use crate::ids::TurnId;
use crate::turns::StoredTurn;

#[derive(Deserialize)]
struct Stored {
    id: Uuid,
    upload: Upload,
}

pub async fn receive(
    app: &'static App,
    credential: &Credential,
    head: UploadFileRequest,
    rest: impl Stream<Item = Result<Bytes>> + Send + 'static,
) -> Result<Upload> {
    let id = TurnId::parse(&head.turn_id)?;
    let turn = StoredTurn::read(app, credential.account, Some(credential.user), id).await;
    let is_authorized = turn.as_ref().is_ok_and(StoredTurn::was_authorized);
    let place = Place { is_authorized, ..Place::new(credential.account, Some(id), Phase::Uploading) };
    let outcome = async { store(app, &turn?, head, rest.boxed()).await }.await;
    outcome.map_err(|failure| place.explain(&app.config, failure))
}

async fn store(
    app: &'static App,
    turn: &StoredTurn,
    head: UploadFileRequest,
    rest: BoxStream<'static, Result<Bytes>>,
) -> Result<Upload> {
    let limits = &app.config.limits;
    let key = turn.check_key(&head.idempotency_key)?;
    if within("index", head.index, 0..=i32::MAX)? >= limits.files_per_turn.into() {
        return Err(too_large(format!("a turn takes at most {} files, with indexes from 0", limits.files_per_turn)));
    } else if head.size_bytes.is_some_and(|size| size > limits.upload_bytes.cast_signed()) {
        return Err(oversized(limits.upload_bytes));
    }
    let draft = Draft::new(app, turn.account);
    let (name, upload_id) = (file_name(&head.name), upload_id(turn.id.0, key, head.index));
    let mut file = json!({
        "id": draft.id, "turn_id": turn.id, "upload_id": upload_id, "index": head.index, "name": name, "writer": app.replica.id,
    });
    let earlier: Option<Stored> = app.commands.run(turn.account, "upload", &file).await?;

    let readable = &app.agents.get(&turn.agent)?.1.model.config.reads;
    let (report, reported) = oneshot::channel();
    let upload = Upload { upload_id: upload_id.to_string(), name, media_type: head.media_type, ..Upload::default() };
    let bytes = stream::iter([Ok(head.data)]).chain(rest).fuse().boxed();
    let bytes = inspected(bytes, upload, head.size_bytes, limits.upload_bytes, readable, report);
    if earlier.is_some() {
        bytes.try_for_each(async |_| Ok(())).await?;
    } else {
        app.blobs.put(&draft.blob_key(), bytes.map_err(io::Error::other).boxed()).await.map_err(store_failure)?;
    }
    let upload = reported.await.map_err(internal)?;

    (file["media_type"], file["size"], file["sha256"]) =
        (json!(upload.media_type), json!(upload.size_bytes), json!(upload.sha256));
    let stored = match earlier {
        Some(earlier) => earlier,
        None => app.commands.run(turn.account, "upload", &file).await?,
    };
    if stored.id == draft.id {
        draft.keep();
    }
    if (&stored.upload.sha256, &stored.upload.name) != (&upload.sha256, &upload.name) {
        return Err(Failure::new(ErrorCode::IdempotencyConflict, "another file has been uploaded at this index"));
    }
    Ok(stored.upload)
}

/// Passes the bytes on while checking them, and at their end reports the finished `upload`.
fn inspected(
    mut bytes: BoxStream<'static, Result<Bytes>>,
    upload: Upload,
    promised: Option<i64>,
    limit: u64,
    readable: &'static [Media],
    report: oneshot::Sender<Upload>,
) -> impl Stream<Item = Result<Bytes>> + Send + 'static {
    async_stream::try_stream! {
        let mut head = BytesMut::new();
        while head.len() < HEAD_BYTES {
            let Some(chunk) = bytes.try_next().await? else { break };
            head.extend_from_slice(&chunk);
        }
        let mut inspector = Inspector::new(&upload.name, &upload.media_type, &head, readable)?;
        let (mut hash, mut size, mut next) = (Context::new(&SHA256), 0, Some(head.freeze()));
        while let Some(chunk) = next {
            size += chunk.len() as u64;
            if size > limit {
                Err(oversized(limit))?;
            }
            inspector.see(&chunk, false)?;
            hash.update(&chunk);
            yield chunk;
            next = bytes.try_next().await?;
        }
        inspector.see(&[], true)?;
        let size_bytes = size.cast_signed();
        if promised.is_some_and(|promised| promised != size_bytes) {
            Err(invalid(format!("the upload ended after {size_bytes} bytes, which is not its stated size")))?;
        }
        let _ = report.send(Upload { media_type: inspector.media_type, size_bytes, sha256: hex::encode(hash.finish()), ..upload });
    }
}

fn oversized(limit: u64) -> Failure {
    too_large(format!("a file can have at most {limit} bytes"))
}
