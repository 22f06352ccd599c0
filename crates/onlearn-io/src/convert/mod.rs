//! Writes data in another format. The rows are read once into a spool, because every header depends on all of them.

mod arff;
mod cells;
mod csv;
mod libsvm;
mod spooled;
mod table;
mod words;

use crate::bytes::decode::{Compression, compress};
use crate::{Format, Input, ReadOptions, Resources};
use onlearn_core::options::TASK;
use onlearn_core::{Error, Result};
use spooled::Spooled;
use std::io::Write;
use std::path::Path;

/// Returns the rows written. `path` is the output's, whose extension picks the compression.
pub fn convert(
    inputs: &[Input],
    options: &ReadOptions,
    resources: &Resources,
    to: Format,
    path: &Path,
    out: &mut dyn Write,
) -> Result<u64> {
    if !matches!(to, Format::Libsvm | Format::Csv | Format::Tsv | Format::Arff | Format::Cache) {
        return Err(Error::usage(format!("{to} is read and not written; convert to libsvm, csv, tsv, arff or cache")));
    }
    if options.like.is_some() && to != Format::Libsvm {
        return Err(Error::usage(format!("--like is for LIBSVM; {to} keeps the names of its columns")));
    }
    let data = Spooled::read(inputs, options, resources, to, path)?;
    if to == Format::Libsvm && options.like.is_none() && !data.schema.is_positional() {
        resources.control.warn(
            "LIBSVM numbers categories and words as they come; for a second file to match, convert it with --like and this input",
        );
    }
    let states_task = to == Format::Cache || (to == Format::Arff && options.task.is_none());
    if !states_task && !data.labels_show_task() {
        let task = data.schema.task();
        resources.control.warn(&format!("{to} does not hold the task; read the output with {TASK} {task}"));
    }
    let rows = data.tally.rows - if to == Format::Libsvm { data.tally.unlabelled } else { 0 };
    compress(out, Compression::from_extension(path), |out| match to {
        Format::Cache => data.rows.write_cache(&data.schema.without_counts(), out),
        Format::Libsvm => libsvm::write(data, &resources.control, out),
        _ => table::write(data, options, to, &resources.control, out),
    })?;
    Ok(rows)
}
