//! How the binary formats hand their rows to the reader.

use crate::{Purpose, ReadOptions, Resources, Schema};
use onlearn_core::{Batch, Error, Result};
use std::io::Read;

/// The bytes of a binary format, from the start.
pub(crate) enum Payload {
    File(std::fs::File),
    /// A pipe, or what a decompressor gives.
    Stream(Box<dyn Read + Send>),
}

pub(crate) struct Request<'a> {
    pub options: &'a ReadOptions,
    pub purpose: Purpose,
    pub resources: &'a Resources,
    /// The model's number of feature columns, if there is a model.
    pub width: Option<usize>,
    /// How the model read its matrix, if it was trained on one.
    pub layout: Option<&'a MatrixLayout>,
}

/// The parts that a matrix's columns play. Columns count from 0, and without the label's.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct MatrixLayout {
    pub columns: usize,
    /// The label, in a matrix that has it, comes before this column.
    pub target: usize,
    pub weight: Option<usize>,
    pub ignored: Vec<usize>,
    /// The variable that held the labels.
    pub labels: Option<String>,
}

impl MatrixLayout {
    pub fn features(&self) -> usize {
        let unused: std::collections::HashSet<_> = self.ignored.iter().chain(&self.weight).collect();
        self.columns.saturating_sub(unused.len())
    }
}

/// Ready sparse rows. The size of each batch depends on the bytes alone.
pub(crate) trait RowSource: Send {
    /// Fills the cleared `batch`; false at the end. A target is a number, or a class of `schema` if there is one.
    /// A bad row is left out, and noted in `bad` with the position that it would have had.
    fn read(&mut self, batch: &mut Batch, bad: &mut Vec<(usize, Error)>) -> Result<bool>;

    /// Covers every row. It is asked for once, before the first.
    fn schema(&self) -> Option<&Schema> {
        None
    }

    fn layout(&self) -> Option<MatrixLayout> {
        None
    }

    /// Where labels are strings, a target is a position in these.
    fn label_names(&self) -> &[String] {
        &[]
    }

    fn fraction(&self) -> Option<f64> {
        None
    }

    fn describe(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// What a file says that a column holds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(not(feature = "parquet"), expect(dead_code))]
pub(crate) enum Declared {
    Number,
    Date,
    /// Typed by its cells.
    Text,
    /// Delivered as the texts `true` and `false`.
    Boolean,
    /// Refused with this description, unless the column is ignored.
    Unsupported(String),
}

/// A run of one column's cells. A null is NaN or the empty text.
#[derive(Debug)]
#[cfg_attr(not(feature = "parquet"), expect(dead_code))]
pub(crate) enum ColumnChunk {
    Absent,
    Numbers(Vec<f64>),
    Texts(Texts),
}

/// Typed columns.
pub(crate) trait ColumnSource: Send {
    fn columns(&self) -> Vec<(String, Declared)>;

    /// Replaces `columns` with the next rows and returns their number, which is 0 at the end.
    fn read(&mut self, columns: &mut Vec<ColumnChunk>) -> Result<usize>;

    fn fraction(&self) -> Option<f64> {
        None
    }

    fn describe(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// A list of byte strings in two allocations.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Texts {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> &[u8] {
        &self.bytes[if at == 0 { 0 } else { self.ends[at - 1] }..self.ends[at]]
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + 8 * self.ends.len()
    }
}
