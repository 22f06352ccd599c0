//! NumPy's arrays in, and bytes for NumPy out.

use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

/// A contiguous array. While this lives, the array can be neither freed nor resized.
pub struct Array<T>(PyBuffer<T>);

impl<T: Element> Array<T> {
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::<T>::get(array)?;
        if !buffer.is_c_contiguous() && !buffer.is_fortran_contiguous() {
            return Err(PyValueError::new_err("the array is not contiguous"));
        }
        Ok(Self(buffer))
    }

    /// In the order of memory.
    #[inline]
    pub fn values(&self) -> &[T] {
        match self.0.item_count() {
            0 => &[],
            // SAFETY: `PyBuffer::get` checked the type and the alignment, `of` that there are no gaps, and the buffer
            // keeps the memory alive. As with NumPy's own functions, users must not write to an array during a call.
            count => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), count) },
        }
    }
}

/// For `numpy.frombuffer`.
pub fn bytes<'py, T: bytemuck::Pod>(py: Python<'py>, values: &[T]) -> Bound<'py, PyByteArray> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}
