//! A record that owns its cells.

use crate::encoder::table::memory::Cell;
use crate::values::number::is_inexact;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
enum OwnedCell {
    Missing,
    Number(f64),
    Text(String),
    Tags(Vec<String>),
    Vector(Vec<f64>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OwnedRecord(Vec<(String, OwnedCell)>);

impl OwnedRecord {
    pub fn of(record: &[(&str, Cell<'_>)]) -> Self {
        let owned = |cell: Cell<'_>| match cell {
            Cell::Missing => OwnedCell::Missing,
            Cell::Number(value) => OwnedCell::Number(value),
            Cell::Text(text) => OwnedCell::Text(text.to_owned()),
            Cell::Tags(tags) => OwnedCell::Tags(tags.to_vec()),
            Cell::Vector(values) => OwnedCell::Vector(values.to_vec()),
        };
        Self(record.iter().map(|&(name, cell)| (name.to_owned(), owned(cell))).collect())
    }

    pub fn cells(&self) -> Vec<(&str, Cell<'_>)> {
        self.0.iter().map(|(name, cell)| (name.as_str(), cell.borrowed())).collect()
    }

    /// Adds a value as JSON Lines has it. False, and nothing is added, for an object or a list that holds one or a list.
    pub(super) fn push(&mut self, name: &str, value: &Value) -> bool {
        let is_word =
            |value: &Value| value.is_string() || value.as_number().and_then(|n| n.as_i128()).is_some_and(is_inexact);
        let number = |value: &Value| value.as_f64().or(value.as_bool().map(f64::from)).unwrap_or(f64::NAN);
        let cell = match value {
            Value::Null => OwnedCell::Missing,
            Value::Object(_) => return false,
            Value::Array(items) if items.iter().any(|item| item.is_array() || item.is_object()) => return false,
            Value::Array(items) if items.iter().any(is_word) => {
                OwnedCell::Tags(items.iter().filter_map(text).collect())
            }
            Value::Array(items) => OwnedCell::Vector(items.iter().map(number).collect()),
            Value::Number(_) if !is_word(value) => OwnedCell::Number(number(value)),
            _ => OwnedCell::Text(text(value).unwrap_or_default()),
        };
        self.0.push((name.to_owned(), cell));
        true
    }
}

/// The spelling of a string, a number or a truth value.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl OwnedCell {
    fn borrowed(&self) -> Cell<'_> {
        match self {
            Self::Missing => Cell::Missing,
            Self::Number(value) => Cell::Number(*value),
            Self::Text(text) => Cell::Text(text),
            Self::Tags(tags) => Cell::Tags(tags),
            Self::Vector(values) => Cell::Vector(values),
        }
    }
}
