//! What the Python package needs beyond the public calls: tables, and a listener and a stop flag for each call.

pub use super::features::{Columns, Features};

use super::Encoder;
use crate::{Dataset, Detail, Labels, Model, Runtime, Source};
use onlearn_core::{Control, Result};
use onlearn_io::{ReadOptions, Schema};
use std::path::PathBuf;

/// As [`Model::learn`]. `each` gets what was predicted for each row: a class's position, or a value.
pub fn learn(
    model: &mut Model,
    features: Features<'_>,
    labels: Labels<'_>,
    options: &ReadOptions,
    control: &Control,
    each: &mut dyn FnMut(f64),
) -> Result<()> {
    model.learn_each(&Encoder { features, options, control }, &labels, each)
}

/// `each` gets each row's prediction, scores or probabilities.
pub fn answer(
    model: &Model,
    features: Features<'_>,
    detail: Detail,
    options: &ReadOptions,
    control: &Control,
    each: &mut dyn FnMut(&[f64]),
) -> Result<()> {
    model.answer_each(&Encoder { features, options, control }, detail, each)
}

/// As [`Dataset::from_arrays`].
pub fn dataset(
    features: Features<'_>,
    labels: Labels<'_>,
    options: &ReadOptions,
    runtime: &Runtime,
) -> Result<Dataset> {
    Dataset::encoded(&Encoder { features, options, control: &runtime.control }, &labels, runtime)
}

/// Files with all their options at once.
pub fn source(paths: Vec<PathBuf>, options: ReadOptions) -> Source {
    Source { options, ..Source::paths(paths) }
}

/// As [`Model::from_bytes`], within the memory limit of `runtime`.
pub fn from_bytes(bytes: &[u8], runtime: Runtime) -> Result<Model> {
    Ok(Model::from_state(crate::model_file::decode(bytes, &runtime)?, runtime))
}

/// The columns and classes, once the model has learned.
pub fn schema(model: &Model) -> Option<&Schema> {
    model.state.as_ref().map(|state| &state.schema)
}

/// The bytes of the learner's state, roughly.
pub fn memory(model: &Model) -> usize {
    model.state.as_ref().map_or(0, |state| state.trained.learner.status().memory)
}
