//! A caller's rows, checked for what the library's own checks take for granted.

use crate::boundary::slice;
use onlearn::{Error, Indices, Matrix, Model, Result};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    columns: usize,
    values: &'a [f64],
    /// `None` for dense rows.
    pattern: Option<(&'a [usize], Indices<'a>)>,
}

impl<'a> Rows<'a> {
    /// `values` must be null, or valid for `rows * columns` numbers during `'a`.
    pub unsafe fn dense(rows: usize, columns: usize, values: *const f64) -> Result<Self> {
        check_columns(columns)?;
        // SAFETY: the caller's promise.
        Ok(Self { columns, values: unsafe { slice(values, rows.saturating_mul(columns), "values") }?, pattern: None })
    }

    /// Each pointer must be null or valid during `'a`: `offsets` for `rows + 1` elements, the others for the last offset.
    pub unsafe fn sparse<I: 'a>(
        rows: usize,
        columns: usize,
        offsets: *const usize,
        indices: *const I,
        values: *const f64,
    ) -> Result<Self>
    where
        Indices<'a>: From<&'a [I]>,
    {
        check_columns(columns)?;
        // SAFETY: the caller's promise.
        let offsets = unsafe { slice(offsets, rows.saturating_add(1), "offsets") }?;
        // The last offset sizes the other arrays, so offsets that cannot be right are refused before those are touched.
        if let Some(row) = offsets.windows(2).position(|ends| ends[1] < ends[0] || ends[1] - ends[0] > columns) {
            let cause = format!("its offsets go backwards, or give it more values than the {columns} columns");
            return Err(Error::data(cause).at(format_args!("row {row}")));
        }
        // SAFETY: the caller's promise.
        let (indices, values) =
            unsafe { (slice(indices, offsets[rows], "indices")?, slice(values, offsets[rows], "values")?) };
        Ok(Self { columns, values, pattern: Some((offsets, indices.into())) })
    }

    pub fn len(self) -> usize {
        self.pattern.map_or(self.values.len() / self.columns, |(offsets, _)| offsets.len() - 1)
    }

    pub fn part(self, rows: Range<usize>) -> Self {
        match self.pattern {
            Some((offsets, indices)) => Self { pattern: Some((&offsets[rows.start..=rows.end], indices)), ..self },
            None => Self { values: &self.values[rows.start * self.columns..rows.end * self.columns], ..self },
        }
    }

    pub fn matrix(self) -> Matrix<'a> {
        match self.pattern {
            Some((offsets, indices)) => Matrix::sparse(offsets, indices, self.values, self.columns),
            None => Matrix::dense(self.values, self.columns),
        }
    }

    /// The first row that holds a NaN.
    pub fn first_nan(self) -> Option<usize> {
        let start = self.pattern.map_or(0, |(offsets, _)| offsets[0]);
        let at = start + self.values[start..].iter().position(|value| value.is_nan())?;
        Some(self.pattern.map_or(at / self.columns, |(offsets, _)| offsets.partition_point(|&end| end <= at) - 1))
    }

    /// Dense rows that lack columns are far more often a wrong size than a run of zeros. More columns are new features.
    pub fn check_width(self, model: &Model) -> Result<()> {
        if self.pattern.is_none() && self.columns < model.features() {
            let (columns, features) = (self.columns, model.features());
            return Err(Error::usage(format!("the dense rows have {columns} columns, and the model has {features}")));
        }
        Ok(())
    }
}

fn check_columns(columns: usize) -> Result<()> {
    match columns {
        0 => Err(Error::usage("there must be at least one column")),
        _ if columns > Matrix::MAX_COLUMNS => {
            Err(Error::limit(format!("{columns} columns are over the limit of {}", Matrix::MAX_COLUMNS)))
        }
        _ => Ok(()),
    }
}
