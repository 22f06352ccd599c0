//! What is stored of a row. The names of the fields are part of the folder's format.

use onlearn::Receipt;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A row that has been answered.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    /// JSON, as it came.
    pub features: String,
    /// The uploads that the model had had. An earlier model's answer says nothing of the present one.
    pub generation: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    /// What the baselines would have answered.
    #[serde(default)]
    pub guesses: [f64; 2],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
}

/// A bandit's answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    /// The JSON of the actions on offer.
    pub actions: String,
    pub action: String,
    pub probability: f64,
}

/// A row with its label or reward. A model is its last checkpoint and the events since.
#[derive(Serialize, Deserialize)]
pub struct Event {
    pub kept: Kept,
    pub label: String,
    pub weight: f64,
}

impl Event {
    /// A bandit's event as a line of the log that `onlearn bandit evaluate` reads.
    pub fn decision(&self, id: Option<&str>) -> Option<String> {
        let (Choice { actions, action, probability }, features) = (self.kept.choice.as_ref()?, &self.kept.features);
        let (id, action, reward) = (json!(id), json!(action), &self.label);
        let line = format!(
            r#"{{"id":{id},"features":{features},"actions":{actions},"action":{action},"probability":{probability},"reward":{reward}}}"#
        );
        // In JSON, a line's end can only stand between values.
        Some(line.replace(['\n', '\r'], " ") + "\n")
    }
}
