//! A matrix as MATLAB stores it, read by rows.

use super::variable::{Budget, Variable, damaged};
use onlearn_core::Result;

#[derive(Debug)]
pub(super) struct Matrix {
    pub rows: usize,
    pub columns: usize,
    storage: Storage,
}

#[derive(Debug)]
enum Storage {
    Dense {
        values: Vec<f64>,
        row_step: usize,
        column_step: usize,
    },
    /// Row r's (column, value) entries are `entries[starts[r]..starts[r + 1]]`, by ascending column.
    Sparse {
        starts: Vec<usize>,
        entries: Vec<(usize, f64)>,
    },
}

impl Matrix {
    /// From values stored by column.
    pub fn dense(rows: usize, columns: usize, values: Vec<f64>) -> Result<Self> {
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(damaged("a matrix does not have its declared size"));
        }
        Ok(Self { rows, columns, storage: Storage::Dense { values, row_step: 1, column_step: rows } })
    }

    /// From MATLAB's compressed columns: column c holds the entries `starts[c]..starts[c + 1]` of the other two.
    pub fn from_columns(
        rows: usize,
        starts: &[f64],
        row_of: &[f64],
        values: &[f64],
        budget: &mut Budget,
    ) -> Result<Self> {
        let stored = row_of.len().min(values.len()) as f64;
        if starts.first() != Some(&0.0) || !starts.is_sorted() || starts.iter().any(|&start| start > stored) {
            return Err(damaged("a sparse matrix's columns are out of order"));
        }
        let entries = starts.windows(2).enumerate().flat_map(|(column, ends)| {
            (ends[0] as usize..ends[1] as usize).map(move |at| (position(row_of[at]), column, values[at]))
        });
        Self::sparse(rows, starts.len() - 1, entries, budget)
    }

    /// From (row, column, value) entries in any order. Repeated ones add, as in MATLAB's `sparse`.
    pub fn sparse(
        rows: usize,
        columns: usize,
        unsorted: impl Iterator<Item = (usize, usize, f64)> + Clone,
        budget: &mut Budget,
    ) -> Result<Self> {
        // A counting sort, whose counts sit two places on so that filling leaves each row's start in place.
        let mut starts = budget.vector(rows.saturating_add(2))?;
        starts.resize(rows + 2, 0);
        for (row, column, _) in unsorted.clone() {
            if row >= rows || column >= columns {
                return Err(damaged("a sparse matrix has an entry outside its declared size"));
            }
            starts[row + 2] += 1;
        }
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut entries = budget.vector(starts[rows + 1])?;
        entries.resize(starts[rows + 1], (0, 0.0));
        for (row, column, value) in unsorted {
            entries[starts[row + 1]] = (column, value);
            starts[row + 1] += 1;
        }
        (0..rows).for_each(|row| entries[starts[row]..starts[row + 1]].sort_by_key(|&(column, _)| column));
        Ok(Self { rows, columns, storage: Storage::Sparse { starts, entries } })
    }

    pub fn transposed(self, budget: &mut Budget) -> Result<Self> {
        let (rows, columns) = (self.columns, self.rows);
        match self.storage {
            Storage::Dense { values, row_step: column_step, column_step: row_step } => {
                Ok(Self { rows, columns, storage: Storage::Dense { values, row_step, column_step } })
            }
            Storage::Sparse { starts, entries } => {
                let of_row = |row: usize| entries[starts[row]..starts[row + 1]].iter();
                let swapped =
                    (0..columns).flat_map(|row| of_row(row).map(move |&(column, value)| (column, row, value)));
                Self::sparse(rows, columns, swapped, budget)
            }
        }
    }

    /// Calls `each` with the column and value of a row's stored cells, from left to right.
    pub fn for_each_in_row(&self, row: usize, mut each: impl FnMut(usize, f64)) {
        match &self.storage {
            Storage::Dense { values, row_step, column_step } => {
                (0..self.columns).for_each(|column| each(column, values[row * row_step + column * column_step]));
            }
            Storage::Sparse { starts, entries } => {
                for same in entries[starts[row]..starts[row + 1]].chunk_by(|a, b| a.0 == b.0) {
                    each(same[0].0, same.iter().map(|&(_, value)| value).sum());
                }
            }
        }
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        if let Storage::Dense { values, row_step, column_step } = &self.storage {
            return values[row * row_step + column * column_step];
        }
        let mut found = 0.0;
        self.for_each_in_row(row, |at, value| found = if at == column { value } else { found });
        found
    }
}

/// A stored index or size. What is not a whole number from 0 comes out too large for any matrix.
pub(super) fn position(stored: f64) -> usize {
    if stored >= 0.0 && stored.fract() == 0.0 { stored as usize } else { usize::MAX }
}

/// A MAT file whose variables are listed, and loaded only on demand.
pub(super) trait Container {
    fn variables(&self) -> &[Variable];
    /// Loads the variable at position `at`, which is `Kind::Real`.
    fn matrix(&self, at: usize, budget: &mut Budget) -> Result<Matrix>;
    /// Loads a `Kind::Characters` or `Kind::Cells` variable as one string a row or cell.
    fn strings(&self, at: usize, budget: &mut Budget) -> Result<Vec<String>>;
}
