//! The shapes of the responses, for the OpenAPI description. The library writes most of the objects themselves.

use super::items::{Id, one_or_many};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct Refusal {
    pub error: String,
    /// In an array, the position of the bad item, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
}

pub fn object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object"})
}

pub fn models(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": generator.subschema_for::<Model>()})
}

pub use shapes::{Answer, Choice, Learned, Model};

pub fn learned_answers(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"allOf": [one_or_many::<Answer>(generator), one_or_many::<Learned>(generator)]})
}

#[expect(dead_code, reason = "they are described, and never built")]
mod shapes {
    use super::{Id, JsonSchema};
    use crate::model::{Scalar, Spec, Task};
    use std::collections::BTreeMap;

    type Numbers = BTreeMap<String, f64>;

    /// What a line of `onlearn predict --output-format jsonl` holds. Fields that do not apply are left out.
    #[derive(JsonSchema)]
    pub struct Answer {
        /// A class or a number. It is null until a model without declared classes has learned a label.
        prediction: Option<Scalar>,
        probabilities: Option<Numbers>,
        top: Option<Vec<Likely>>,
        lower: Option<f64>,
        upper: Option<f64>,
        set: Option<Vec<String>>,
        score: Option<f64>,
        base: Option<f64>,
        contributions: Option<Numbers>,
        other: Option<f64>,
        words: Option<BTreeMap<String, Numbers>>,
        id: Option<Id>,
        /// False if the disk is full, so that the label will not find the id.
        kept: Option<bool>,
    }

    #[derive(JsonSchema)]
    struct Likely {
        class: String,
        probability: f64,
    }

    #[derive(JsonSchema)]
    pub struct Choice {
        action: String,
        /// The chance that this action had of being chosen.
        probability: f64,
        id: Option<Id>,
        /// False if the disk is full, so that the reward will not find the id.
        kept: Option<bool>,
    }

    #[derive(JsonSchema)]
    pub struct Learned {
        id: Option<Id>,
        /// False if the id had been learned before.
        learned: bool,
    }

    /// These fields, those of `onlearn inspect --json`, and the live errors.
    #[derive(JsonSchema)]
    pub struct Model {
        name: String,
        task: Task,
        algorithm: String,
        settings: Spec,
        rows: u64,
        /// The kept predictions that wait for their labels.
        pending: u64,
        /// The field of the live error: mistake_rate, mse or mean_reward. Others put recent_, baseline_ or both before it.
        metric: String,
        scored_rows: u64,
        /// The scored rows, the recent error and the baseline's, as they went.
        curve: Option<Vec<[f64; 3]>>,
        /// Predictions, labels, duplicates and expired rows since the server started.
        traffic: BTreeMap<String, u64>,
    }
}
