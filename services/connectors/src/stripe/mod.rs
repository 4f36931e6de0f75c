//! A thin client for Stripe, and the check of its webhooks.

mod calls;
mod client;
mod currency;
mod objects;
mod webhook;

pub use calls::{NewCheckout, Purchase};
pub use client::{Stripe, StripeError};
pub use currency::Currency;
pub use objects::*;
use serde::Deserialize;
pub use webhook::{BadWebhook, Event};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StripeConfig {
    pub secret_key_env: String,
    pub webhook_secret_env: String,
    /// Where Stripe's pages send the customer back to. By default, the web app's billing page.
    pub return_url: Option<String>,
    #[serde(default = "default_api_base")]
    pub api_base: String,
}

fn default_api_base() -> String {
    "https://api.stripe.com".into()
}
