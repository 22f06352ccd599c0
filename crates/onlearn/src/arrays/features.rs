//! Features in memory: a matrix, or a table or records whose columns have names and may hold categories and text.

use super::matrix::place;
use super::{Labels, Matrix};
use onlearn_core::{Batch, Control, Error, Result, Task};
use onlearn_io::memory::{Cell, ColumnType, RecordScratch, Table};
use onlearn_io::{LOOK_AHEAD_ROWS, ReadOptions, Schema};
use std::ops::Range;

/// Rows are converted in runs of about this many cells, which stay in the cache while they are learned.
const CELLS_A_RUN: usize = 1 << 14;
/// A table's runs are longer, because its columns are surveyed and matched for each.
const TABLE_CELLS_A_RUN: usize = 1 << 21;

/// Rows of features, borrowed.
#[derive(Clone, Copy)]
pub enum Features<'a> {
    /// Known by position.
    Matrix(Matrix<'a>),
    /// With the same named columns in every row.
    Table(&'a dyn Columns),
    /// Rows that each name their own cells.
    Records(&'a [&'a [(&'a str, Cell<'a>)]]),
}

/// The columns of a data frame.
pub trait Columns: Sync {
    /// Each column's name and type.
    fn header(&self) -> &[(String, ColumnType)];

    /// The number of rows.
    fn rows(&self) -> usize;

    /// One cell.
    fn cell(&self, row: usize, column: usize) -> Cell<'_>;
}

/// Turns features into the form that learners see.
pub(crate) struct Encoder<'a> {
    pub features: Features<'a>,
    /// How named columns are read.
    pub options: &'a ReadOptions,
    pub control: &'a Control,
}

/// What encoding writes to and reuses.
#[derive(Default)]
pub(crate) struct Scratch {
    pub batch: Batch,
    pub targets: Vec<f64>,
    record: RecordScratch,
}

impl<'a> From<Matrix<'a>> for Features<'a> {
    fn from(matrix: Matrix<'a>) -> Self {
        Self::Matrix(matrix)
    }
}

impl Features<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.rows(),
            Self::Table(table) => table.rows(),
            Self::Records(records) => records.len(),
        }
    }

    /// Checks what indexing relies on. Call it before rows are appended.
    pub(crate) fn check_sizes(&self) -> Result<()> {
        if let Self::Matrix(matrix) = self { matrix.check_sizes() } else { Ok(()) }
    }

    /// The cells, roughly.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.cells(),
            Self::Table(table) => table.rows() * table.header().len(),
            Self::Records(records) => records.len(),
        }
    }

    pub(crate) fn is_plainly_sound(&self) -> bool {
        matches!(self, Self::Matrix(matrix) if matrix.is_plainly_sound())
    }

    /// The size of a run is a power of two, so that kernel learners get whole blocks.
    #[inline]
    pub(crate) fn runs(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        const FEWEST_ROWS: usize = 64;
        const MOST_ROWS: usize = 4096;
        let rows = self.rows();
        let size = match self {
            _ if rows <= FEWEST_ROWS => FEWEST_ROWS,
            Self::Matrix(matrix) => (CELLS_A_RUN / (matrix.cells() / rows).max(1)).clamp(FEWEST_ROWS, MOST_ROWS),
            Self::Table(table) => (TABLE_CELLS_A_RUN / table.header().len().max(1)).max(2 * LOOK_AHEAD_ROWS),
            Self::Records(_) => MOST_ROWS,
        };
        let bits = size.ilog2();
        (0..rows.div_ceil(1 << bits)).map(move |run| run << bits..rows.min((run + 1) << bits))
    }
}

impl Encoder<'_> {
    /// The schema that the labels start a model with. Its columns come with the first rows.
    pub fn first_schema(&self, labels: &Labels<'_>, forced: Option<Task>) -> Result<Schema> {
        let ReadOptions { hash_bits, text, nominal, .. } = self.options;
        if matches!(self.features, Features::Matrix(_)) && (hash_bits.is_some() || text.len() + nominal.len() > 0) {
            return Err(Error::usage("text, nominal and hash_bits are for tables with named columns, not for arrays"));
        }
        self.features.check_sizes()?;
        if self.features.rows() == 0 {
            return Err(Error::data("there are no rows"));
        }
        labels.first_schema(forced, self.control)
    }

    /// Appends `rows`, unlabelled. What the schema does not know adds nothing.
    pub fn append(&self, mut rows: Range<usize>, schema: &Schema, scratch: &mut Scratch) -> Result<()> {
        let Scratch { batch, record, .. } = scratch;
        match self.features {
            Features::Matrix(matrix) => matrix.append(rows, schema, batch),
            Features::Table(table) => {
                self.on_part(table, rows, |part, control| schema.encode_table(part, self.options, control, batch))
            }
            Features::Records(all) => rows.try_for_each(|row| {
                schema.encode_record(all[row], self.options, record, batch).map_err(|error| self.at_record(error, row))
            }),
        }
    }

    /// Appends `rows`, unlabelled, and adds their new columns and categories to `schema`.
    pub fn append_learning(&self, mut rows: Range<usize>, schema: &mut Schema, scratch: &mut Scratch) -> Result<()> {
        let Scratch { batch, record, .. } = scratch;
        match self.features {
            Features::Matrix(matrix) => matrix.append_learning(rows, schema, batch),
            Features::Table(table) => {
                self.on_part(table, rows, |part, control| schema.learn_table(part, self.options, control, batch))
            }
            Features::Records(all) => rows.try_for_each(|row| {
                schema.learn_record(all[row], self.options, record, batch).map_err(|error| self.at_record(error, row))
            }),
        }
    }

    #[cold]
    fn at_record(&self, error: Error, row: usize) -> Error {
        if self.features.rows() > 1 { error.at(place(row)) } else { error }
    }

    /// Only the first part is heard, because the others would say the same.
    fn on_part(
        &self,
        table: &dyn Columns,
        rows: Range<usize>,
        encode: impl FnOnce(&Table<'_>, &Control) -> Result<()>,
    ) -> Result<()> {
        let cell = |row: usize, column: usize| table.cell(rows.start + row, column);
        let control = if rows.start == 0 { self.control.clone() } else { self.control.muted() };
        encode(&Table { columns: table.header(), rows: rows.len(), cell: &cell }, &control).map_err(|error| match error
            .place()
            .and_then(|place| place.strip_prefix("row ")?.parse::<usize>().ok())
        {
            Some(row) => Error::new(error.kind(), error.cause()).at(place(rows.start + row)),
            None => error,
        })
    }

    /// Tells of progress, and looks at the stop flag.
    #[inline]
    pub fn carry_on(&self, rows_done: usize) -> Result<()> {
        let rows = self.features.rows();
        if rows > 1 {
            self.control.progress(Some(rows_done as f64 / rows as f64), "");
        }
        self.control.check()
    }
}

/// Lends this thread's buffers, so that a call on one row allocates none.
#[inline]
pub(super) fn with_scratch<T>(work: impl FnOnce(&mut Scratch) -> T) -> T {
    const MOST_KEPT: usize = 1 << 18;
    thread_local!(static SCRATCH: std::cell::Cell<Option<Box<Scratch>>> = const { std::cell::Cell::new(None) });
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let result = work(&mut scratch);
    if scratch.batch.values.capacity().max(scratch.targets.capacity()) <= MOST_KEPT {
        SCRATCH.set(Some(scratch));
    }
    result
}
