//! The pages at Stripe that a customer is sent to.

use earmark_connectors::stripe::{NewCheckout, Purchase, StripeError};
use earmark_proto::{CreateCheckoutRequest, PaymentPage};

use super::{Stripe, customers, failure};
use crate::app::App;
use crate::billing::Micros;
use crate::error::{Result, invalid};
use crate::ids::AccountId;

pub async fn checkout(app: &App, account: AccountId, request: CreateCheckoutRequest) -> Result<PaymentPage> {
    let Stripe { client, currency } = Stripe::of(app)?;
    let purchase = purchase(app, &request)?;
    let customer = &customers::find_or_create(app, account).await?;
    if let Purchase::Plan { .. } = purchase {
        // A second subscription would be paid for twice. The portal is where one is changed.
        if customers::sync(app, customer).await?.is_some_and(|state| state.has_subscription) {
            return portal(app, account).await;
        }
        for earlier in client.open_checkouts(customer).await.map_err(failure)? {
            if earlier.mode == "subscription" && earlier.account().is_some() {
                client.expire_checkout(&earlier.id).await.map_err(failure)?;
            }
        }
    }
    let return_url = &return_url(app);
    let checkout = NewCheckout { account: account.0, customer, currency: &currency.code, return_url, purchase };
    match client.create_checkout(checkout).await {
        Ok(url) => Ok(PaymentPage { url }),
        Err(StripeError::Refused { code, .. }) if code.starts_with("amount_too_") => {
            Err(invalid(format!("amountMicros is outside what Stripe can charge ({code})")))
        }
        Err(error) => Err(failure(error)),
    }
}

pub async fn portal(app: &App, account: AccountId) -> Result<PaymentPage> {
    let client = &Stripe::of(app)?.client;
    let customer = customers::find_or_create(app, account).await?;
    Ok(PaymentPage { url: client.create_portal(&customer, &return_url(app)).await.map_err(failure)? })
}

fn purchase<'a>(app: &'a App, request: &'a CreateCheckoutRequest) -> Result<Purchase<'a>> {
    match (request.amount_micros, &request.plan) {
        (Some(micros), None) => {
            let currency = &Stripe::of(app)?.currency;
            let amount = currency.amount(Micros::amount("amountMicros", micros)?.0).ok_or_else(|| {
                invalid(format!("amountMicros must be a multiple of {} in {}", currency.step, currency.code))
            })?;
            Ok(Purchase::TopUp { micros, amount })
        }
        (None, Some(name)) => {
            let price = app.config.plans.get(name).and_then(|plan| plan.stripe_price.as_deref());
            Ok(Purchase::Plan { name, price: price.ok_or_else(|| invalid("plan names no plan that is for sale"))? })
        }
        (None, None) => Ok(Purchase::PaymentMethod),
        (Some(_), Some(_)) => Err(invalid("give amountMicros or plan, not both")),
    }
}

fn return_url(app: &App) -> String {
    let configured = app.config.stripe.as_ref().and_then(|stripe| stripe.return_url.clone());
    configured.unwrap_or_else(|| format!("{}/billing", app.config.public_url()))
}
