//! A label, a class or a parameter, which JSON may spell as a string, a number or a boolean.

use onlearn::Labels;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::borrow::Cow;

/// A string, a number or a boolean.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, extend("type" = ["string", "number", "boolean"]))]
pub struct Scalar(Value);

impl Scalar {
    /// As the cell of a table would have it.
    pub fn text(&self) -> Cow<'_, str> {
        self.0.as_str().map_or_else(|| self.0.to_string().into(), |text| text.trim().into())
    }

    /// Whether both spell one label, as `1` and `"1.0"` do.
    pub fn is(&self, label: &str) -> bool {
        Labels::identity(&self.text()) == Labels::identity(label)
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.text())
    }
}

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Null => Err("expected a string, a number or a boolean, and found null"),
            Value::Array(_) | Value::Object(_) => Err("expected one string, number or boolean, and found several"),
            plain => Ok(Self(plain)),
        }
    }
}
