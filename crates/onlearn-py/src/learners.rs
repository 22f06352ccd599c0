//! An `onlearn.Update` as an algorithm.

use crate::buffer::{Array, bytes};
use crate::monitor::Monitor;
use crate::shared::locked;
use onlearn::{Algorithm, Example, Param, Params, Task};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use std::sync::Mutex;

pub fn algorithm(update: &Bound<'_, PyAny>, monitor: &Monitor) -> PyResult<Algorithm> {
    let name: String = update.getattr("name")?.extract()?;
    let declared: Vec<(String, f64, Vec<f64>)> = update.getattr("_params")?.extract()?;
    let declared: Vec<Param> = declared.into_iter().map(param).collect();
    let names: Vec<&str> = declared.iter().map(Param::name).collect();
    let (update, monitor) = (update.clone().unbind(), monitor.clone());
    let start = move |params: &Params| {
        let values = names.iter().map(|name| (name, params.number(name)));
        let run = Python::attach(|py| update.call_method1(py, "_start", (values.into_py_dict(py)?,)));
        let (run, monitor, mut row) = (run.map_err(|error| monitor.fail(error))?, monitor.clone(), Vec::new());
        Ok(move |example: &mut Example<'_>| {
            Python::attach(|py| step(run.bind(py), example, &mut row)).map_err(|error| monitor.fail(error))
        })
    };
    Ok(Algorithm::from_update(name, Task::ALL, start).with_params(&declared))
}

/// Python gets copies, because it may keep what it is given.
fn step(run: &Bound<'_, PyAny>, example: &mut Example<'_>, row: &mut Vec<f64>) -> PyResult<bool> {
    let py = run.py();
    row.clear();
    row.resize(example.dimension(), 0.0);
    example.indices().iter().zip(example.values()).for_each(|(&index, &value)| row[index as usize] = value);
    let (weights, row, label) = (bytes(py, example.weights_mut()), bytes(py, row), example.label());
    let moved = match example.task() {
        Task::Multiclass => run.call1((weights, row, label as usize, example.row_weight())),
        _ => run.call1((weights, row, label, example.row_weight())),
    };
    let moved = Array::<f64>::of(&moved?)?;
    let has_changed = example.weights_mut() != moved.values();
    example.weights_mut().copy_from_slice(moved.values());
    Ok(has_changed)
}

/// A parameter's name and grid must last for ever, so each distinct one is kept, once.
fn param((name, default, grid): (String, f64, Vec<f64>)) -> Param {
    static KEPT: Mutex<Vec<(&str, &[f64])>> = Mutex::new(Vec::new());
    let mut kept = locked(&KEPT);
    let known = kept.iter().position(|&(other, values)| other == name && values == grid);
    let at = known.unwrap_or_else(|| {
        kept.push((name.leak(), grid.leak()));
        kept.len() - 1
    });
    Param::real(kept[at].0, default, f64::MIN, f64::MAX, "").with_grid(kept[at].1)
}
