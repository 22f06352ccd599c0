//! The fast path for the usual stream of dicts: the same keys in the same order, each with a number.

use onlearn::NumericRecord;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// The keys of the last dict that was learned, which were all of the model's columns, and numeric.
pub struct KnownColumns {
    pub keys: Vec<Py<PyString>>,
    pub record: NumericRecord,
}

impl KnownColumns {
    /// The dict as a record, if it has these keys and only numbers. This runs no Python code.
    #[inline]
    pub fn read(&mut self, dict: &Bound<'_, PyDict>) -> Option<&mut NumericRecord> {
        if self.keys.is_empty() || dict.len() != self.keys.len() {
            return None;
        }
        let (mut position, mut key, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
        for (at, known) in self.keys.iter().enumerate() {
            // SAFETY: the GIL is held and no Python code runs, so the dict keeps its keys and values alive. Strings of
            // the exact type cannot fail to compare. PyO3's iterator, which counts references, takes twice as long.
            let number = unsafe {
                let is_known = ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) != 0
                    && (key == known.as_ptr()
                        || (ffi::PyUnicode_CheckExact(key) != 0 && ffi::PyUnicode_Compare(key, known.as_ptr()) == 0));
                if is_known { number(value)? } else { return None }
            };
            self.record.set(at, number);
        }
        Some(&mut self.record)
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
