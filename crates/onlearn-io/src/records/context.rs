//! What a format needs to know as it is opened, and what it tells the reader.

use crate::{Format, Input, Purpose, ReadOptions, Resources};
use onlearn_core::{Control, Error, MemoryLimit, Result};

/// Past this many bytes, the look-ahead goes on only for the labels, and a file is read again and not held.
pub(crate) const HELD_BYTES: usize = 16 << 20;
/// The rows from which the task, the classes and the columns' types are inferred.
pub const LOOK_AHEAD_ROWS: usize = 10_000;
/// The lines from which a format and its dialect are told.
const HEAD_LINES: usize = 200;

pub(crate) struct Context<'a> {
    pub input: &'a Input,
    pub options: &'a ReadOptions,
    pub purpose: Purpose,
    pub resources: &'a Resources,
    /// Whether this input makes the features, there being no model and no earlier input.
    pub is_first: bool,
    /// Whether reading may block.
    pub live: bool,
    /// Whether to look past the first row.
    pub looks_ahead: bool,
    pub closing: Control,
}

impl Context<'_> {
    pub fn head_lines(&self) -> usize {
        if self.looks_ahead { HEAD_LINES } else { 1 }
    }

    pub fn place(&self, line: u64) -> String {
        format!("{}:{line}", self.input)
    }

    pub fn refuse_products(&self, format: Format) -> Result<()> {
        if self.options.cross.is_empty() && self.options.ngrams.is_none_or(|most| most == 1) {
            return Ok(());
        }
        Err(Error::usage(format!(
            "--ngrams and --cross are for named columns or namespaces, and the format here is {format}; see --pairs"
        )))
    }

    pub fn refuse_column_options(&self, format: Format) -> Result<()> {
        let options = self.options;
        let given = [
            ("--target", options.target.is_some()),
            ("--weight", options.weight.is_some()),
            ("--ignore", !options.ignore.is_empty()),
            ("--text", !options.text.is_empty()),
            ("--nominal", !options.nominal.is_empty()),
        ];
        match given.iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => {
                Err(Error::usage(format!("{flag} picks columns of a table, and the format here is {format}")))
            }
            None => Ok(()),
        }
    }
}

/// Refuses a look-ahead that would hold too much. A small `--max-memory` is meant for the model, and leaves it room.
pub(crate) fn check_held(bytes: usize, resources: &Resources) -> Result<()> {
    let limit = MemoryLimit(resources.max_memory.0.max(256 << 20));
    limit.check(bytes as f64, "looking ahead at the first rows", "give --task and --classes")
}

/// How an input was understood, as names and values.
pub(crate) type Metadata = Vec<(String, String)>;

/// What a file itself says of its target.
#[derive(Default)]
pub(crate) enum Declaration {
    #[default]
    Nothing,
    Numeric,
    /// The classes in order, and the task with whether it was guessed.
    Task(onlearn_core::Task, bool, Vec<String>),
}
