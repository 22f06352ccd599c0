//! Answers in the forms that the Python package takes them in.

use crate::buffer::bytes;
use onlearn::{Answer, Model, Prediction, Task};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

/// A JSON array of the objects that a JSON Lines file would hold.
pub fn as_json(answers: &[Answer], model: &Model) -> String {
    format!("[{}]", answers.iter().map(|answer| answer.to_json(model.classes())).collect::<Vec<_>>().join(","))
}

/// Row after row, with how many a row has. A row without a prediction has NaN.
pub fn as_numbers<'py>(
    py: Python<'py>,
    answers: &[Answer],
    what: &str,
    model: &Model,
) -> (Bound<'py, PyByteArray>, usize) {
    let (width, mut all) = (width(what, model), Vec::new());
    for answer in answers {
        let end = all.len() + width;
        all.extend(
            answer.prediction.map(Prediction::to_f64).filter(|_| what == "prediction" || model.classes().is_empty()),
        );
        all.extend(answer.probabilities.iter().chain(&answer.scores));
        all.resize(end, if what == "probabilities" && answer.prediction.is_some() { 0.0 } else { f64::NAN });
    }
    (bytes(py, &all), width)
}

pub fn width(what: &str, model: &Model) -> usize {
    let is_by_class = what == "probabilities" || (what == "scores" && model.task() == Some(Task::Multiclass));
    if is_by_class { model.classes().len() } else { 1 }
}
