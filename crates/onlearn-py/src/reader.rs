//! A data file as batches of a chosen size, in SciPy's compressed sparse form.

use crate::arrays::bytes;
use crate::error::Raise;
use crate::options::{Options, read_options};
use crate::shared::forks;
use crate::watch::Watch;
use onlearn::{Error, Result, Task, bindings};
use onlearn_core::Rows;
use onlearn_io::Purpose;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

#[pyclass(module = "onlearn._native")]
pub struct Reader {
    /// Never locked: the mutex only spares the reader from having to be `Sync`.
    stream: Mutex<Option<Stream>>,
    watch: Watch,
    /// The reader's threads do not come through a fork.
    forks: u64,
}

struct Stream {
    reader: onlearn_io::Reader,
    /// The rows of the reader's batch that have not been handed out.
    left: usize,
    /// How the data ended, once it has. An error waits until the rows before it are out.
    end: Option<Result<()>>,
    /// 0 in a file that counts its features from 0, and else 1. The first batch settles it.
    first_index: Option<u32>,
}

#[derive(Default)]
struct Csr {
    ends: Vec<i64>,
    indices: Vec<u32>,
    values: Vec<f64>,
    targets: Vec<f64>,
    weights: Vec<f64>,
}

impl Csr {
    fn append(&mut self, rows: Rows<'_>) {
        for (at, row) in rows.iter().enumerate() {
            let mut done = 0;
            for missing in rows.missing(at) {
                let before = row.indices.partition_point(|&index| index < missing);
                self.indices.extend(row.indices[done..before].iter().chain([&missing]));
                self.values.extend(row.values[done..before].iter().chain([&f64::NAN]));
                done = before;
            }
            self.indices.extend_from_slice(&row.indices[done..]);
            self.values.extend_from_slice(&row.values[done..]);
            self.ends.push(self.indices.len() as i64);
        }
        self.targets.extend_from_slice(rows.targets());
        self.weights.extend_from_slice(rows.weights());
    }
}

impl Stream {
    fn take(&mut self, size: usize) -> Result<Option<(Csr, usize)>> {
        let mut csr = Csr { ends: vec![0], ..Csr::default() };
        while csr.targets.len() < size && self.end.is_none() {
            if self.left == 0 {
                match self.reader.next_batch() {
                    Ok(Some(batch)) => self.left = batch.len(),
                    other => self.end = Some(other.map(drop)),
                }
                continue;
            }
            let rows = self.reader.batch().rows();
            let (from, count) = (rows.len() - self.left, self.left.min(size - csr.targets.len()));
            csr.append(rows.slice(from..from + count));
            self.left -= count;
        }
        if csr.targets.is_empty() {
            return self.end.clone().unwrap_or(Ok(())).map(|()| None);
        }
        let schema = self.reader.schema();
        let first = *self.first_index.get_or_insert(u32::from(!schema.uses_index_zero()));
        if first == 1 && csr.indices.contains(&0) {
            return Err(Error::data("index 0 comes after batches whose columns counted from 1; pass zero_based=True"));
        }
        csr.indices.iter_mut().for_each(|index| *index -= first);
        Ok(Some((csr, schema.width() + 1 - first as usize)))
    }
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>, options: Options) -> PyResult<Self> {
        let (watch, mut options) = (Watch::new(), read_options(&options).raise()?);
        // Here it only says where the columns start: the indices are read as they are written.
        let first_index = std::mem::take(&mut options.zero_based).then_some(0);
        let source = bindings::source(paths, options);
        let reader = watch.run_aside(py, || source.open(None, Purpose::Learn, &watch.runtime(None)))?;
        Ok(Self { stream: Mutex::new(Some(Stream { reader, left: 0, end: None, first_index })), watch, forks: forks() })
    }

    fn take<'py>(&mut self, py: Python<'py>, size: usize) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let stream = self.stream.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut();
        let Some(stream) = stream.filter(|_| self.forks == forks()) else {
            return Err(PyRuntimeError::new_err("a file that was opened before a fork cannot be read after it"));
        };
        // Starting a thread would take longer than copying a few rows that are at hand.
        let taken = if size <= stream.left {
            stream.take(size).raise()
        } else {
            self.watch.run_aside(py, || stream.take(size))
        };
        let Some((Csr { ends, indices, values, targets, weights }, width)) = taken? else { return Ok(None) };
        let schema = stream.reader.schema();
        let classes = (schema.task() != Task::Regression).then(|| schema.classes().names());
        let (ends, indices, values) = (bytes(py, &ends), bytes(py, &indices), bytes(py, &values));
        (ends, indices, values, width, bytes(py, &targets), bytes(py, &weights), classes).into_pyobject(py).map(Some)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if self.forks != forks() {
            std::mem::forget(std::mem::take(&mut self.stream));
        }
    }
}
