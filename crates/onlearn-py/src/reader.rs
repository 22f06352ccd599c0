//! A data file as batches of a chosen size, in SciPy's compressed sparse form.

use crate::buffer::bytes;
use crate::error::Raise;
use crate::monitor::Monitor;
use crate::options::{Options, read_options};
use crate::shared::forks;
use onlearn::{Batches, Source, SparseRows};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

#[pyclass(module = "onlearn._native")]
pub struct Reader {
    /// Never locked: the mutex only spares the reader from having to be `Sync`.
    stream: Mutex<Option<Batches>>,
    monitor: Monitor,
    /// The reader's threads do not come through a fork.
    forks: u64,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>, options: Options) -> PyResult<Self> {
        let (monitor, source) = (Monitor::new(), Source::paths(paths).options(read_options(&options)?));
        let batches = monitor.run_aside(py, || source.batches(&monitor.runtime(None)))?;
        Ok(Self { stream: Mutex::new(Some(batches)), monitor, forks: forks() })
    }

    fn take<'py>(&mut self, py: Python<'py>, size: usize) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let stream = self.stream.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut();
        let Some(stream) = stream.filter(|_| self.forks == forks()) else {
            return Err(PyRuntimeError::new_err("a file that was opened before a fork cannot be read after it"));
        };
        // Starting a thread would take longer than copying a few rows that are at hand.
        let taken = if size <= stream.buffered() {
            stream.next_rows(size).raise()
        } else {
            self.monitor.run_aside(py, || stream.next_rows(size))
        };
        taken?.map(|rows| batch(py, &rows, stream.classes())).transpose()
    }
}

/// `classes` is `None` in regression.
pub fn batch<'py>(py: Python<'py>, rows: &SparseRows, classes: Option<&[String]>) -> PyResult<Bound<'py, PyTuple>> {
    let matrix = (bytes(py, &rows.offsets), bytes(py, &rows.indices), bytes(py, &rows.values), rows.columns);
    (matrix, bytes(py, &rows.targets), bytes(py, &rows.weights), classes).into_pyobject(py)
}

impl Drop for Reader {
    fn drop(&mut self) {
        if self.forks != forks() {
            std::mem::forget(std::mem::take(&mut self.stream));
        }
    }
}
