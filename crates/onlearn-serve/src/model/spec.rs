//! What a client chooses about a model. The names of the fields are part of the folder's format too.

use super::Scalar;
use crate::base::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    #[default]
    Binary,
    Multiclass,
    Regression,
    Bandit,
}

/// A model's settings. Most mean what the flag of that name does for `onlearn train` or `onlearn bandit train`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Settings")]
pub struct Spec {
    pub task: Task,
    #[serde(default = "auto")]
    pub algorithm: String,
    #[serde(default)]
    pub params: BTreeMap<String, Scalar>,
    /// No other label is then taken. In a binary task the second is positive.
    #[serde(default)]
    pub classes: Vec<Scalar>,
    /// Learned for a kept prediction that expires.
    pub default_label: Option<Scalar>,

    loss: Option<String>,
    scale: Option<String>,
    intercept: Option<bool>,
    embed: Option<String>,
    pairs: Option<bool>,
    balance: Option<bool>,
    seed: Option<u64>,

    #[serde(default)]
    text: Vec<String>,
    #[serde(default)]
    nominal: Vec<String>,
    #[serde(default)]
    pub ignore: Vec<String>,
    #[serde(default)]
    missing: Vec<String>,
    #[serde(default)]
    cross: Vec<String>,
    hash_bits: Option<u32>,
    ngrams: Option<u32>,
    decimal: Option<String>,
    date_order: Option<String>,

    /// A bandit's standing actions: a list of names, or an object from each name to its features.
    #[schemars(extend("type" = ["array", "object", "null"]))]
    pub actions: Option<Value>,
    explore: Option<String>,
    epsilon: Option<f64>,
    exploration: Option<f64>,
    /// Learned for a kept choice that expires.
    pub default_reward: Option<f64>,
}

/// The settings that the library takes by name, in its groups.
pub const LEARNING: &str = "loss scale intercept embed pairs balance";
pub const READING: &str = "text nominal ignore missing cross hash_bits ngrams";
pub const SPELLING: &str = "decimal date_order";
pub const EXPLORING: &str = "explore epsilon exploration";

fn auto() -> String {
    "auto".to_owned()
}

impl Spec {
    /// Refuses a setting that is for another task.
    pub fn checked(self) -> Result<Self> {
        let (foreign, kind) = match self.task {
            Task::Bandit => (["classes default_label", SPELLING], "is not for a bandit"),
            _ => (["actions default_reward", EXPLORING], "is only for the task \"bandit\""),
        };
        match self.given().keys().find(|name| is_among(name, &foreign)) {
            Some(name) => Err(Failure::bad(format!("\"{name}\" {kind}"))),
            None => Ok(self),
        }
    }

    /// The settings of a model that came as a file.
    pub fn of_file(task: Task, algorithm: &str) -> Self {
        Self { task, algorithm: algorithm.to_owned(), ..Self::default() }
    }

    /// The settings that are not empty.
    pub fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else { return Map::new() };
        fields.retain(|_, value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            plain => !plain.is_null(),
        });
        fields
    }

    /// Gives `option` the name and the text of each value of the settings in `groups`.
    pub fn apply<T>(&self, groups: &[&str], mut to: T, option: fn(T, &str, &str) -> onlearn::Result<T>) -> Result<T> {
        for (name, value) in self.given().iter().filter(|(name, _)| is_among(name, groups)) {
            for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                to = option(to, name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned))?;
            }
        }
        Ok(to)
    }

    /// The algorithm with its parameters and stages.
    pub fn learner(&self) -> Result<onlearn::Settings> {
        let named = onlearn::Settings::named(&self.algorithm)?;
        let settings = self.params.iter().fold(named, |settings, (name, value)| settings.param(name, &*value.text()));
        self.apply(&[LEARNING, "seed"], settings, onlearn::Settings::option)
    }

    /// What is learned for a kept row that expires.
    pub fn default_outcome(&self) -> Option<String> {
        let label = self.default_label.as_ref().map(|label| label.text().into_owned());
        label.or_else(|| self.default_reward.map(|reward| Value::from(reward).to_string()))
    }
}

fn is_among(name: &str, groups: &[&str]) -> bool {
    groups.iter().flat_map(|group| group.split(' ')).any(|member| member == name)
}
