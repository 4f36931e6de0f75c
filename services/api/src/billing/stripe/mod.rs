//! Selling through Stripe.

use earmark_proto::{CreateCheckoutRequest, ErrorCode, PaymentPage, ReceiveStripeWebhookRequest};
use serde::Deserialize;

use crate::app::App;
use crate::config::Config;
use crate::error::{Failure, Result};
use crate::ids::AccountId;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StripeConfig {
    pub secret_key_env: String,
    pub webhook_secret_env: String,
    pub api_base: Option<String>,
}

pub struct Stripe;

impl Stripe {
    pub fn new(_config: &Config, _stripe: &StripeConfig) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

fn not_configured() -> Failure {
    Failure::new(ErrorCode::NotConfigured, "payments are not set up here")
}

pub async fn checkout(_app: &App, _account: AccountId, _request: CreateCheckoutRequest) -> Result<PaymentPage> {
    Err(not_configured())
}

pub async fn portal(_app: &App, _account: AccountId) -> Result<PaymentPage> {
    Err(not_configured())
}

pub async fn receive(_app: &App, _request: ReceiveStripeWebhookRequest) -> Result<()> {
    Err(not_configured())
}

/// A chore. Returns whether there may be more to do at once.
pub async fn invoice_credit_lines(app: &'static App) -> Result<bool> {
    Ok(app.stripe.is_some() && false)
}
