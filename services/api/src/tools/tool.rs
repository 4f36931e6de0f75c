use std::time::Duration;

use earmark_connectors::tools::Endpoint;
use earmark_proto::Json;
use jsonschema::Validator;
use serde_json::Value;

use super::built_in::{BuiltIn, is_built_in};
use crate::billing::Micros;
use crate::identity::{Credential, Scope, holds};

pub struct Tool {
    /// With the list price.
    pub spec: earmark_proto::Tool,
    /// What agents and plans may list it as: its own name, and its MCP server's.
    pub names: Vec<String>,
    pub permission: Option<String>,
    pub is_idempotent: bool,
    pub timeout: Duration,
    pub target: Target,
    pub validator: Validator,
}

pub enum Target {
    BuiltIn(BuiltIn),
    Remote(Endpoint),
}

impl Tool {
    pub fn list_price(&self) -> Micros {
        Micros(self.spec.price_micros)
    }

    /// `permissions` are those that the credential gives now.
    pub fn is_open_to(&self, credential: &Credential, permissions: &[String]) -> bool {
        let needs_vault = matches!(self.target, Target::BuiltIn(_));
        self.permission.as_ref().is_none_or(|needed| holds(permissions, needed))
            && (!needs_vault || credential.opens(Scope::Vault))
    }

    /// Says what is wrong in words that let a model mend it.
    pub fn check(&self, arguments: &Json) -> Result<(), String> {
        let arguments = arguments.parse().map_err(|error| format!("The arguments are not JSON: {error}"))?;
        let mistakes = self.validator.iter_errors(&arguments).take(5);
        let mistakes: Vec<_> =
            mistakes.map(|error| format!("arguments{}: {:.300}", error.instance_path(), error.to_string())).collect();
        if mistakes.is_empty() { Ok(()) } else { Err(format!("The arguments are invalid. {}", mistakes.join("; "))) }
    }
}

pub fn validator(schema: &str) -> Result<Validator, String> {
    match serde_json::from_str(schema).map_err(|error| format!("not JSON: {error}"))? {
        schema @ Value::Object(_) => {
            jsonschema::validator_for(&schema).map_err(|error| format!("not a JSON Schema: {error}"))
        }
        _ => Err("not a JSON object".into()),
    }
}

pub fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-".contains(letter)
}

/// Whether the configuration may give a tool this name.
pub fn is_free_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(is_name_letter) && !is_built_in(name)
}
