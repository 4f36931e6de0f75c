use std::time::SystemTime;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use serde::Deserialize;
use serde_json::Value;

use super::{Checkout, Stripe};

const TOLERANCE_SECONDS: u64 = 300;

#[derive(Debug, thiserror::Error)]
pub enum BadWebhook {
    #[error("the Stripe-Signature header does not match the body")]
    Forged,
    #[error("the Stripe-Signature header's time is more than 300 seconds from ours")]
    Stale,
    #[error("the body is not a Stripe event")]
    Unreadable,
}

/// Events come in any order, so all but a finished Checkout, which never changes, only name what to fetch.
pub enum Event {
    CheckoutFinished(Box<Checkout>),
    /// Its subscriptions or payment methods changed, or it was deleted.
    CustomerChanged {
        customer: String,
    },
    InvoiceChanged {
        invoice: String,
        payment_failed: bool,
    },
    /// A refund or a dispute began, ended or was undone.
    PaymentReversed {
        payment_intent: String,
    },
    Other,
}

#[derive(Deserialize)]
struct Envelope {
    r#type: String,
    #[serde(default)]
    data: Value,
}

impl Stripe {
    /// `payload` is the request's body, byte for byte.
    pub fn read_webhook(&self, payload: &[u8], signature: &str) -> Result<Event, BadWebhook> {
        let values = |name: &'static str| signature.split(',').filter_map(move |pair| pair.trim().strip_prefix(name));
        let time: u64 = values("t=").next().and_then(|time| time.parse().ok()).ok_or(BadWebhook::Forged)?;
        let mut signer = hmac::Context::with_key(&self.webhook_key);
        signer.update(format!("{time}.").as_bytes());
        signer.update(payload);
        let expected = hex::encode(signer.sign());
        // While a secret is being rolled there is one signature for each.
        if !values("v1=").any(|given| verify_slices_are_equal(given.as_bytes(), expected.as_bytes()).is_ok()) {
            return Err(BadWebhook::Forged);
        }
        if SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().abs_diff(time) > TOLERANCE_SECONDS {
            return Err(BadWebhook::Stale);
        }
        serde_json::from_slice(payload).and_then(event).map_err(|_| BadWebhook::Unreadable)
    }
}

fn event(Envelope { r#type, data }: Envelope) -> serde_json::Result<Event> {
    let text = |pointer| data.pointer(pointer).and_then(Value::as_str).map(String::from);
    let customer = |pointer| text(pointer).map(|customer| Event::CustomerChanged { customer });
    let invoice = |payment_failed| text("/object/id").map(|invoice| Event::InvoiceChanged { invoice, payment_failed });
    let event = match r#type.split('.').collect::<Vec<_>>()[..] {
        ["checkout", "session", "completed" | "async_payment_succeeded"] => {
            Some(Event::CheckoutFinished(Deserialize::deserialize(&data["object"])?))
        }
        ["customer", "updated" | "deleted"] => customer("/object/id"),
        ["customer", "subscription", _] | ["payment_method", "attached"] => customer("/object/customer"),
        ["payment_method", "detached"] => customer("/previous_attributes/customer"),
        ["invoice", "payment_failed" | "payment_action_required"] => invoice(true),
        ["invoice", "paid" | "voided" | "marked_uncollectible"] => invoice(false),
        ["charge", "refunded"] | ["charge", "dispute", _] | ["refund", _] => {
            text("/object/payment_intent").map(|payment_intent| Event::PaymentReversed { payment_intent })
        }
        _ => None,
    };
    Ok(event.unwrap_or(Event::Other))
}
