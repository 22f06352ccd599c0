//! What the Python package needs beyond the public calls: tables, and a listener and a stop flag for each call.

pub use super::features::{Columns, Features};

use super::{Encoder, Scratch, with_scratch};
use crate::model::State;
use crate::{Dataset, Detail, Labels, Model, Runtime, Source};
use onlearn_core::limits::is_usable;
use onlearn_core::{Batch, Control, Result, Row, Rows, Task};
use onlearn_io::{Label, ReadOptions, Schema};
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

/// Learns one encoded row, whose indices the model knows and whose values and weight are usable.
/// `None` if the row needs more than that, as a new class does.
#[inline]
pub fn learn_plain(model: &mut Model, row: Row<'_>, label: Label<'_>) -> Option<Result<()>> {
    let State { schema, trained } = model.state.as_mut()?;
    let target = match label {
        Label::Number(value) if trained.task() == Task::Regression && is_usable(value) => value,
        _ => schema.classes().find(label).filter(|&class| class < trained.known_classes)? as f64,
    };
    Some(with_scratch(|Scratch { batch, .. }| {
        trained.learn(alone(Row { target, ..row }, batch), crate::Detail::Label, |_, _| ())
    }))
}

/// The prediction for one encoded row: a class's position, or a value.
#[inline]
pub fn predict_plain(model: &Model, row: Row<'_>) -> Option<f64> {
    let trained = &model.state.as_ref().filter(|state| state.trained.known_classes != 1)?.trained;
    with_scratch(|Scratch { batch, targets: scores, .. }| {
        scores.resize(trained.shape.outputs(), 0.0);
        trained.learner.predict(alone(row, batch), scores);
        Some(trained.task().decide(scores))
    })
}

#[inline]
fn alone<'a>(row: Row<'_>, batch: &'a mut Batch) -> Rows<'a> {
    batch.clear();
    if row.values.contains(&0.0) {
        row.entries().for_each(|(index, value)| batch.push(index as u32, value));
    } else {
        batch.indices.extend_from_slice(row.indices);
        batch.values.extend_from_slice(row.values);
    }
    batch.end_row(row.target, row.weight);
    batch.rows()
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
