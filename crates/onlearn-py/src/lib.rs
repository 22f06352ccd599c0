//! `onlearn._native`, the extension under the Python package. `python/onlearn/_native.pyi` declares what it offers.

mod answers;
mod arrays;
mod bandit;
mod blueprint;
mod buffer;
mod compare;
mod error;
mod forecast;
mod learners;
mod model;
mod monitor;
mod numeric;
mod options;
mod reader;
mod shared;
mod tables;

use error::Raise;
use onlearn::{Algorithm, Cell, Description, Embedding, Labels, Task};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyByteArray};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| onlearn_cli::run(arguments))
}

#[pyfunction]
fn algorithms_json() -> String {
    Description::of_algorithms().to_json()
}

/// The parameters of every algorithm and embedding.
#[pyfunction]
fn parameter_names() -> BTreeSet<&'static str> {
    let mut names = BTreeSet::new();
    for (algorithm, &task) in
        Algorithm::all().iter().flat_map(|algorithm| std::iter::repeat(algorithm).zip(Task::EVERY))
    {
        let params =
            [Embedding::Fourier, Embedding::Nystrom].map(|embedding| algorithm.params_for(task, Some(embedding)));
        names.extend(params.iter().flatten().map(onlearn::Param::name));
    }
    names
}

/// The options of the Rust types of those names.
#[pyfunction]
fn option_names(owners: Vec<String>) -> BTreeSet<&'static str> {
    let options = onlearn::option_table::all().filter(|option| owners.iter().any(|owner| owner == option.owner));
    options.map(|option| option.name).collect()
}

/// A value that is equal for all the spellings of one class: a number, or else a string.
#[pyfunction]
fn class_key<'py>(py: Python<'py>, name: &str) -> Bound<'py, PyAny> {
    match Labels::identity(name) {
        Cell::Number(number) => pyo3::types::PyFloat::new(py, number).into_any(),
        Cell::Text(word) => pyo3::types::PyString::new(py, word).into_any(),
        _ => py.None().into_bound(py),
    }
}

/// The order in which `--shuffle SEED` takes the rows in a pass.
#[pyfunction]
fn permutation(py: Python<'_>, seed: u64, number: u64, rows: usize) -> Bound<'_, PyByteArray> {
    buffer::bytes(py, &onlearn::shuffled_order(seed, number, rows))
}

/// The files that are read for a path.
#[pyfunction]
fn parts(py: Python<'_>, path: PathBuf) -> PyResult<Vec<PathBuf>> {
    let monitor = monitor::Monitor::new();
    monitor.run(py, || onlearn::files::parts(&path, monitor.control()))
}

#[pyfunction]
fn after_fork() {
    shared::note_fork();
}

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<model::Model>()?;
    module.add_class::<bandit::Bandit>()?;
    module.add_class::<forecast::Forecaster>()?;
    module.add_class::<reader::Reader>()?;
    module.add_class::<compare::Dataset>()?;
    module.add_class::<compare::Experiment>()?;
    for function in [
        wrap_pyfunction!(run_command, module),
        wrap_pyfunction!(algorithms_json, module),
        wrap_pyfunction!(parameter_names, module),
        wrap_pyfunction!(option_names, module),
        wrap_pyfunction!(class_key, module),
        wrap_pyfunction!(permutation, module),
        wrap_pyfunction!(parts, module),
        wrap_pyfunction!(model::merge, module),
        wrap_pyfunction!(compare::render_ranking, module),
        wrap_pyfunction!(compare::join, module),
        wrap_pyfunction!(compare::verdict, module),
        wrap_pyfunction!(compare::render, module),
        wrap_pyfunction!(compare::figures, module),
    ] {
        module.add_function(function?)?;
    }
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        register.call((), Some(&[("after_in_child", wrap_pyfunction!(after_fork, module)?)].into_py_dict(py)?))?;
    }
    // What is set up on first use is set up now, so that no fork can catch another thread in the middle of it.
    onlearn::Model::named("auto").raise().map(drop)
}
