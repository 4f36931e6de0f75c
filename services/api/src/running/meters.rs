//! An agent's own usage events. It says how much; the operator's configuration says what that costs.

use std::sync::Arc;

use earmark_proto::{AuditEntry, AuditKind, UsageEvent, UsageKind};

use super::journal::{Entry, audit};
use super::{LiveTurn, Record, Use};
use crate::error::{Result, required, too_large, within};

const MOST_EVENTS: usize = 1000;

impl LiveTurn {
    pub async fn report_usage(self: Arc<Self>, events: Vec<UsageEvent>) -> Result<()> {
        let report = |turn: Arc<Self>| async move {
            let mut record = turn.record.lock().await;
            turn.check_running()?;
            turn.count(&mut record, events).await?;
            turn.commit(&mut record).await
        };
        self.shield(report).await
    }

    pub(super) async fn count(&self, record: &mut Record, events: Vec<UsageEvent>) -> Result<()> {
        let counted = record.conversation.own().iter().filter(|entry| matches!(entry, Entry::Counted(_))).count();
        if counted + events.len() > MOST_EVENTS {
            return Err(too_large(format!("a turn has at most {MOST_EVENTS} usage events")));
        }
        for event in &events {
            within("the length of eventId", required("eventId", &event.event_id)?.len(), 1..=128)?;
            within("the length of meter", required("meter", &event.meter)?.len(), 1..=64)?;
            within("quantity", event.quantity, 1..=1_000_000_000)?;
        }
        for UsageEvent { event_id, meter, quantity } in events {
            let entry = Entry::Counted(event_id);
            if record.conversation.own().contains(&entry) {
                continue;
            }
            let price =
                self.terms.meters.get(&meter).copied().unwrap_or_default().times(quantity, self.price_percent());
            let noted = audit(AuditKind::Usage, &meter, "ok");
            let usage = Use { kind: UsageKind::Meter, name: meter, quantity, charged: price, ..Use::default() };
            let charged_micros = self.charge(record, usage).await?.0;
            record.audit.push(AuditEntry { charged_micros, ..noted });
            record.push(entry);
        }
        Ok(())
    }
}
