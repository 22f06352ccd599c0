//! The bodies of the routes that take a row, or an array of rows. The comments on them go into the OpenAPI description.

use crate::base::limits::{LONGEST_ID, MOST_ITEMS};
use crate::base::{Failure, Result};
use crate::model::Scalar;
use onlearn::PredictOptions;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

/// A row to predict.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Predict<'a> {
    #[serde(borrow)]
    #[schemars(schema_with = "features")]
    pub features: &'a RawValue,
    /// With an id, the row and its answer are kept for the label.
    pub id: Option<Id>,
    /// Adds so many of the likeliest classes.
    #[schemars(range(min = 1))]
    top: Option<usize>,
    /// Adds an interval, or a set of classes, that holds this share of the labels.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    interval: Option<f64>,
    /// Adds so many of the columns that moved the score most, or "all".
    #[schemars(extend("type" = ["integer", "string", "null"], "minimum" = 1))]
    pub explain: Option<Value>,
}

/// The label of a kept prediction.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub id: Id,
    pub label: Scalar,
    #[schemars(range(min = 0))]
    pub weight: Option<f64>,
}

/// A row to predict and then learn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Learn<'a> {
    #[serde(borrow)]
    #[schemars(schema_with = "features")]
    pub features: &'a RawValue,
    pub label: Scalar,
    #[schemars(range(min = 0))]
    pub weight: Option<f64>,
    /// With an id, a retry is not learned again.
    pub id: Option<Id>,
}

/// A context to choose an action for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Choose<'a> {
    /// With an id, the choice is kept for the reward, and a retry draws the same number.
    pub id: Option<Id>,
    #[serde(borrow)]
    #[schemars(extend("type" = ["object", "null"]))]
    pub features: Option<&'a RawValue>,
    /// In place of the standing actions: a list of names, or an object from each name to its features.
    #[serde(borrow)]
    #[schemars(extend("type" = ["array", "object", "null"]))]
    pub actions: Option<&'a RawValue>,
}

/// The reward of a kept choice.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reward {
    pub id: Id,
    pub reward: f64,
}

/// A string or a whole number. 7 and "7" are one id.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, extend("type" = ["string", "integer"], "minLength" = 1, "maxLength" = LONGEST_ID))]
pub struct Id(Value);

impl Id {
    pub fn key(&self) -> String {
        self.0.as_str().map_or_else(|| self.0.to_string(), str::to_owned)
    }
}

impl TryFrom<Value> for Id {
    type Error = String;

    fn try_from(id: Value) -> Result<Self, String> {
        let is_id = id.is_i64() || id.is_u64() || id.as_str().is_some_and(|id| (1..=LONGEST_ID).contains(&id.len()));
        is_id
            .then_some(Self(id))
            .ok_or_else(|| format!("an id is a string of 1 to {LONGEST_ID} bytes, or a 64-bit integer"))
    }
}

impl Predict<'_> {
    pub fn options(&self) -> Result<PredictOptions> {
        let options = self.top.into_iter().fold(PredictOptions::default(), PredictOptions::top);
        let options = self.interval.into_iter().fold(options, PredictOptions::interval);
        match &self.explain {
            Some(Value::String(word)) if word == "all" => Ok(options.explain(usize::MAX)),
            Some(count) => Ok(options.option("explain", &count.to_string())?),
            None => Ok(options),
        }
    }
}

fn features(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "description": "A flat object, typed as in JSON Lines, or a list of numbers for a model whose columns are all numeric.",
        "type": ["object", "array"],
        "items": {"type": ["number", "boolean", "null"]},
        "examples": [{"age": 41, "city": "Lille"}],
    })
}

pub fn one_or_many<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let item = generator.subschema_for::<T>();
    json_schema!({"anyOf": [item, {"type": "array", "items": item, "maxItems": MOST_ITEMS}]})
}

pub fn is_array(body: &[u8]) -> bool {
    without_mark(body).starts_with(b"[")
}

/// Some editors begin a file with a byte order mark.
fn without_mark(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start()
}

pub fn object<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    // serde would read a list as the fields in order.
    match without_mark(json) {
        json @ [b'{', ..] => Ok(serde_json::from_slice(json)?),
        _ => Err(Failure::bad("expected a JSON object")),
    }
}

/// The object in `body`, or those of its array.
pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<Vec<T>> {
    if !is_array(body) {
        return Ok(vec![object(body)?]);
    }
    let items: Vec<&RawValue> = serde_json::from_slice(without_mark(body))?;
    if items.len() > MOST_ITEMS {
        return Err(Failure::bad(format!("the array has {} items, and the most is {MOST_ITEMS}", items.len())));
    }
    each(&items, |item| object(item.get().as_bytes()))
}

/// Stops at the first failure, which then names its item.
pub fn each<'a, T, U>(items: &'a [T], mut work: impl FnMut(&'a T) -> Result<U>) -> Result<Vec<U>> {
    items.iter().enumerate().map(|(at, item)| work(item).map_err(|failure| failure.at(at))).collect()
}
