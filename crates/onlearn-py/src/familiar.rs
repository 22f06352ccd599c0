//! A short way for the usual stream of dicts: the same keys in the same order, each with a number.

use onlearn_core::Row;
use onlearn_core::limits::is_usable;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// The keys of the last dict that was learned, if they were all of the model's columns and those are numeric.
#[derive(Default)]
pub struct Familiar {
    /// Each with the place of its value in the row.
    keys: Vec<(Py<PyString>, usize)>,
    /// Ascending.
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Familiar {
    /// `features` has the feature of each key.
    pub fn new(keys: Vec<Py<PyString>>, features: &[u32]) -> Self {
        let mut indices = features.to_vec();
        indices.sort_unstable();
        indices.dedup();
        if keys.len() != indices.len() {
            return Self::default();
        }
        let places = features.iter().map(|feature| indices.partition_point(|index| index < feature));
        Self { keys: keys.into_iter().zip(places).collect(), values: vec![0.0; indices.len()], indices }
    }

    /// The encoded row, if the dict is of the familiar kind. This runs no Python code.
    #[inline]
    pub fn read(&mut self, dict: &Bound<'_, PyDict>, weight: f64) -> Option<Row<'_>> {
        if self.keys.is_empty() || dict.len() != self.keys.len() {
            return None;
        }
        let (mut position, mut key, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
        for (known, place) in &self.keys {
            // SAFETY: the GIL is held and no Python code runs, so the dict keeps its keys and values alive. Strings of
            // the exact type cannot fail to compare. PyO3's iterator, which counts references, takes twice as long.
            self.values[*place] = unsafe {
                let is_known = ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) != 0
                    && (key == known.as_ptr()
                        || (ffi::PyUnicode_CheckExact(key) != 0 && ffi::PyUnicode_Compare(key, known.as_ptr()) == 0));
                if is_known { number(value)? } else { return None }
            };
        }
        let is_sound = self.values.iter().all(|&value| is_usable(value)) && weight > 0.0 && is_usable(weight);
        is_sound.then_some(Row { indices: &self.indices, values: &self.values, target: f64::NAN, weight })
    }
}

/// # Safety
/// The GIL is held, and `value` is alive.
#[inline]
unsafe fn number(value: *mut ffi::PyObject) -> Option<f64> {
    // SAFETY: each call is made on a type for which it neither raises nor runs Python code.
    unsafe {
        if ffi::PyFloat_Check(value) != 0 {
            return Some(ffi::PyFloat_AsDouble(value));
        }
        let mut overflow = 0;
        let whole = (ffi::PyLong_Check(value) != 0).then(|| ffi::PyLong_AsLongLongAndOverflow(value, &mut overflow))?;
        (overflow == 0).then_some(whole as f64)
    }
}
