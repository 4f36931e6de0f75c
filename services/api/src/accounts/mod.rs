//! Accounts, users and the credentials that they are given.

mod account;
mod credentials;
mod service;
mod users;

pub use account::open;
use serde_json::{Map, Value};
pub use service::Accounts;

use crate::error::{Result, invalid, required};

/// A PATCH as the columns that it sets.
#[derive(Default)]
struct Changes(Map<String, Value>);

impl Changes {
    fn set(&mut self, column: &str, value: Option<impl Into<Value>>) {
        self.0.extend(value.map(|value| (column.to_owned(), value.into())));
    }

    /// `clearable` gives each field's column, and what it becomes.
    fn clear(&mut self, fields: &[String], clearable: &[(&str, &str, Value)]) -> Result<()> {
        for field in fields {
            let found = clearable.iter().find(|(name, ..)| name == field);
            let (_, column, empty) = found.ok_or_else(|| invalid(format!("{field:.64} cannot be cleared")))?;
            self.set(column, Some(empty.clone()));
        }
        Ok(())
    }
}

fn permission_list(permissions: Vec<String>) -> Result<Vec<String>> {
    if permissions.len() > 1000 {
        return Err(invalid("permissions has more than 1000 entries"));
    }
    permissions.iter().try_for_each(|name| required("each of permissions", name).map(drop))?;
    Ok(permissions)
}

fn optional_id<'a>(field: &str, id: &'a Option<String>) -> Result<Option<&'a str>> {
    id.as_deref().map(|id| required(field, id)).transpose()
}
