//! API keys. They are random and long, so a plain hash is enough to store.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;

use super::Credential;
use crate::db::Db;
use crate::error::{Result, unauthenticated};

pub const PREFIX: &str = "ek_";

pub type Hash = [u8; 32];

pub fn hash(secret: &str) -> Hash {
    digest(&SHA256, secret.as_bytes()).as_ref().try_into().expect("SHA-256 is 32 bytes")
}

#[derive(Deserialize)]
struct Stored {
    #[serde(flatten)]
    credential: Credential,
    revoked: bool,
}

/// `None` for a key that has been revoked.
pub async fn find(db: &Db, hash: &Hash) -> Result<Option<Arc<Credential>>> {
    let sql = r#"SELECT account_id AS account, user_id AS "user", id AS api_key, scopes, permissions, revoked
                 FROM api_keys WHERE hash = $1"#;
    let stored = db.first(sql, &[&hex::encode(hash)]).await?;
    let Stored { credential, revoked } = stored.ok_or_else(|| unauthenticated("this API key is not known"))?;
    Ok((!revoked).then(|| Arc::new(credential)))
}

pub struct NewKey {
    pub secret: String,
    pub hash: String,
}

impl NewKey {
    pub fn random() -> Self {
        let mut bytes = [0; 30];
        aws_lc_rs::rand::fill(&mut bytes).expect("the system has a random source");
        let secret = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes));
        Self { hash: hex::encode(hash(&secret)), secret }
    }

    pub fn hint(&self) -> &str {
        &self.secret[self.secret.len() - 4..]
    }
}
