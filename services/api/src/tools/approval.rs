//! A call that waits for its user's yes. The yes names the call, whose arguments are already stored.

use std::pin::pin;
use std::sync::Arc;

use earmark_proto::AuditKind;

use crate::error::{Failure, Result, invalid_state, not_found, unavailable};
use crate::running::journal::{Entry, audit};
use crate::running::{LiveTurn, Progress};

/// `None` if the turn stops first.
pub async fn wait(turn: &LiveTurn, call_id: &str) -> Option<bool> {
    loop {
        let mut answered = pin!(turn.approvals.notified());
        answered.as_mut().enable();
        if let Some(is_approved) = Progress::of(call_id, turn.record.lock().await.conversation.own()).is_approved {
            return Some(is_approved);
        }
        tokio::select! {
            () = answered => {}
            _ = turn.stopped() => return None,
        }
    }
}

/// Whether this answer has been given before. Fails if the call was never asked about, or was answered otherwise.
pub fn is_repeat(progress: &Progress, is_approved: bool) -> Result<bool> {
    match progress.is_approved {
        _ if !progress.is_asked => Err(not_found("tool call that waits for approval")),
        Some(earlier) if earlier != is_approved => Err(invalid_state("this call has already been answered otherwise")),
        earlier => Ok(earlier.is_some()),
    }
}

pub async fn answer(turn: Arc<LiveTurn>, call_id: String, is_approved: bool) -> Result<()> {
    let mut record = turn.record.lock().await;
    let progress = Progress::of(&call_id, record.conversation.own());
    // What the record of a turn that is leaving holds may never have been stored.
    if !turn.is_leaving() && is_repeat(&progress, is_approved)? {
        return Ok(());
    }
    turn.check_running().map_err(|_| too_late(&turn))?;
    let tool = progress.announced.unwrap_or_default().tool_name;
    let mut noted = audit(AuditKind::Approval, &tool, if is_approved { "approved" } else { "declined" });
    noted.tool_call_id = Some(call_id.clone());
    record.audit.push(noted);
    record.push(if is_approved { Entry::Approved(call_id) } else { Entry::Declined(call_id) });
    turn.commit(&mut record).await.map_err(|_| too_late(&turn))?;
    turn.approvals.notify_waiters();
    Ok(())
}

fn too_late(turn: &LiveTurn) -> Failure {
    if turn.is_leaving() {
        unavailable("the turn is changing servers; try again")
    } else {
        invalid_state("the turn has ended")
    }
}
