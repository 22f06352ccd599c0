//! The classes of `onlearn._features` and `onlearn._labels`, borrowed for the length of a call.

use crate::tables::{Frame, Record};
use onlearn::bindings::Features;
use onlearn::{Floats, Indices, Labels, Matrix};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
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

pub enum Either<Narrow, Wide> {
    Narrow(Array<Narrow>),
    Wide(Array<Wide>),
}

impl<Narrow: Element, Wide: Element> Either<Narrow, Wide> {
    fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        if array.getattr(intern!(array.py(), "itemsize"))?.extract::<usize>()? == size_of::<Narrow>() {
            Array::of(array).map(Self::Narrow)
        } else {
            Array::of(array).map(Self::Wide)
        }
    }

    fn view<'a, View: From<&'a [Narrow]> + From<&'a [Wide]>>(&'a self) -> View {
        match self {
            Self::Narrow(array) => array.values().into(),
            Self::Wide(array) => array.values().into(),
        }
    }
}

pub enum Rows {
    Dense { values: Either<f32, f64>, width: usize, is_by_row: bool },
    Sparse { offsets: Either<i32, i64>, indices: Either<i32, i64>, values: Either<f32, f64>, width: usize },
    Frame(Frame),
    Records(Vec<Record>),
}

impl Rows {
    pub fn of(features: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(match features.get_type().name()?.to_str()? {
            "Dense" => {
                let matrix = features.getattr("matrix")?;
                let (_, width): (usize, usize) = matrix.getattr("shape")?.extract()?;
                let is_by_row = matrix.getattr("flags")?.getattr("c_contiguous")?.extract()?;
                Self::Dense { values: Either::of(&matrix)?, width, is_by_row }
            }
            "Sparse" => Self::Sparse {
                offsets: Either::of(&features.getattr("offsets")?)?,
                indices: Either::of(&features.getattr("indices")?)?,
                values: Either::of(&features.getattr("values")?)?,
                width: features.getattr("width")?.extract()?,
            },
            "Table" => Self::Frame(Frame::of(features)?),
            _ => {
                let records = features.getattr("records")?.try_iter()?.enumerate();
                Self::Records(records.map(|(row, dict)| Record::of(dict?.cast()?, Some(row))).collect::<PyResult<_>>()?)
            }
        })
    }

    pub fn lend<T>(&self, work: impl FnOnce(Features<'_>) -> T) -> T {
        let matrix = match self {
            Self::Dense { values, width, is_by_row: true } => Matrix::dense(values.view::<Floats>(), *width),
            Self::Dense { values, width, .. } => Matrix::column_major(values.view::<Floats>(), *width),
            Self::Sparse { offsets, indices, values, width } => {
                let (offsets, indices) = (offsets.view::<Indices>(), indices.view::<Indices>());
                Matrix::sparse(offsets, indices, values.view::<Floats>(), *width).adding_repeats()
            }
            Self::Frame(frame) => return work(Features::Table(frame)),
            Self::Records(records) => {
                let cells: Vec<_> = records.iter().map(Record::cells).collect();
                return work(Features::Records(&cells.iter().map(Vec::as_slice).collect::<Vec<_>>()));
            }
        };
        work(matrix.into())
    }
}

pub struct Targets {
    values: Array<f64>,
    names: Option<Vec<String>>,
    weights: Option<Array<f64>>,
}

impl Targets {
    pub fn of(targets: &Bound<'_, PyAny>) -> PyResult<Self> {
        let weights = Some(targets.getattr("weights")?).filter(|weights| !weights.is_none());
        Ok(Self {
            values: Array::of(&targets.getattr("values")?)?,
            names: targets.getattr("names")?.extract()?,
            weights: weights.as_ref().map(Array::of).transpose()?,
        })
    }

    pub fn labels(&self) -> Labels<'_> {
        let values = self.values.values();
        let labels = self.names.as_ref().map_or(Labels::numbers(values), |names| Labels::coded(values, names));
        self.weights.as_ref().map_or(labels, |weights| labels.weights(weights.values()))
    }
}

/// For `numpy.frombuffer`.
pub fn bytes<'py, T: bytemuck::Pod>(py: Python<'py>, values: &[T]) -> Bound<'py, PyByteArray> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}
