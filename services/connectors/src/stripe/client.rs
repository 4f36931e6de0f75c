use std::time::Duration;

use anyhow::Context;
use aws_lc_rs::hmac;
use backon::{ExponentialBuilder, Retryable};
use reqwest::{Client, Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;
use uuid::Uuid;

use super::{List, StripeConfig};
use crate::{http, secret};

const VERSION: &str = "2026-12-16.endive";
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 16 << 20;
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(2).with_jitter();

pub(super) type Form<'a> = [(&'a str, &'a str)];

/// Stripe's own message is left out, because it can quote the key.
#[derive(Debug, thiserror::Error)]
pub enum StripeError {
    #[error("Stripe cannot be reached; try again")]
    Away,
    #[error("Stripe refused the request with status {status} ({code})")]
    Refused { status: u16, code: String, parameter: String },
    #[error("Stripe's reply cannot be read")]
    Unreadable,
}

pub struct Stripe {
    client: Client,
    base: Url,
    key: SecretString,
    pub(super) webhook_key: hmac::Key,
}

impl Stripe {
    pub fn new(config: &StripeConfig) -> anyhow::Result<Self> {
        Ok(Self {
            client: http::client()?,
            base: http::under(&http::parse_url(&config.api_base).context("api_base")?, "v1"),
            key: secret(&config.secret_key_env)?,
            webhook_key: hmac::Key::new(
                hmac::HMAC_SHA256,
                secret(&config.webhook_secret_env)?.expose_secret().as_bytes(),
            ),
        })
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, StripeError> {
        send(|| self.request(Method::GET, path)).await
    }

    /// Every page, newest first.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &Form<'_>,
    ) -> Result<Vec<T>, StripeError> {
        let (mut items, mut last_id) = (Vec::new(), None::<String>);
        loop {
            let paging = [("limit", Some("100")), ("starting_after", last_id.as_deref())];
            let page: List<Value> = send(|| self.request(Method::GET, path).query(query).query(&paging)).await?;
            last_id = page.data.last().and_then(|item| item["id"].as_str()).filter(|_| page.has_more).map(Into::into);
            for item in page.data {
                items.push(serde_json::from_value(item).map_err(|_| StripeError::Unreadable)?);
            }
            if last_id.is_none() {
                return Ok(items);
            }
        }
    }

    /// Under one idempotency key Stripe acts once in 24 hours. Without one, that holds for this call's retries.
    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        idempotency_key: Option<&str>,
        form: &Form<'_>,
    ) -> Result<T, StripeError> {
        let key = idempotency_key.map_or_else(|| Uuid::new_v4().to_string(), Into::into);
        send(|| self.request(Method::POST, path).header("idempotency-key", &key).form(form)).await
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").extend(path);
        let request = self.client.request(method, url).bearer_auth(self.key.expose_secret());
        request.header("stripe-version", VERSION).timeout(TIMEOUT)
    }
}

async fn send<T: DeserializeOwned>(request: impl Fn() -> RequestBuilder) -> Result<T, StripeError> {
    (|| send_once(request())).retry(RETRIES).when(|error| matches!(error, StripeError::Away)).await
}

async fn send_once<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, StripeError> {
    let response = request.send().await.map_err(|_| StripeError::Away)?;
    let status = response.status().as_u16();
    let body = http::read_body(response, MAX_REPLY_BYTES).await.map_err(|_| StripeError::Away)?;
    match status {
        200..300 => serde_json::from_slice(&body).map_err(|_| StripeError::Unreadable),
        // A 409 is another request under the same idempotency key, still under way.
        409 | 429 | 500.. => Err(StripeError::Away),
        _ => {
            let body: Value = serde_json::from_slice(&body).unwrap_or_default();
            let field = |name| body["error"][name].as_str().map(String::from);
            let code = field("code").or_else(|| field("type")).unwrap_or_default();
            Err(StripeError::Refused { status, code, parameter: field("param").unwrap_or_default() })
        }
    }
}
