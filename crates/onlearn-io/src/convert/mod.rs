//! Writes data in another format. The rows are read once into a spool, because every header depends on all of them.

mod arff;
mod cells;
mod csv;
mod libsvm;
mod table;

use crate::cache::{Spool, scratch_file};
use crate::decode::{Compression, Compressor};
use crate::{Format, Input, Purpose, ReadOptions, Reader, Resources};
use onlearn_core::{Batch, Control, Error, Result};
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
    let is_table = matches!(to, Format::Csv | Format::Tsv | Format::Arff);
    if !is_table && !matches!(to, Format::Libsvm | Format::Cache) {
        return Err(Error::usage(format!("{to} is read and not written; convert to libsvm, csv, tsv, arff or cache")));
    }
    let control = &resources.control;
    let mut reader = Reader::open(inputs, options, None, Purpose::Learn, resources)?;
    let (mut spool, mut tally) = (Spool::new(scratch_file(Some(path))?), Tally::default());
    while let Some(batch) = reader.next_batch()? {
        tally.add(batch);
        spool.push(batch.rows())?;
        control.progress(reader.fraction(), &format!("{} rows", tally.rows));
    }
    let schema = reader.into_schema();

    let mut lines =
        Lines { buffer: Vec::new(), out: Compressor::new(out, Compression::from_extension(path))?, control };
    let mut rows = tally.rows;
    match to {
        Format::Cache => spool.write_cache(&schema, &mut lines.out)?,
        Format::Libsvm => rows = libsvm::write(spool, &schema, &tally, &mut lines, control)?,
        _ => table::write(spool, &schema, &tally, to, &mut lines, control)?,
    }
    lines.flush()?;
    lines.out.finish()?;
    Ok(rows)
}

/// What the rows hold that some formats cannot.
#[derive(Default)]
struct Tally {
    rows: u64,
    entries: u64,
    unlabelled: u64,
    weighted: u64,
    missing_cells: u64,
}

impl Tally {
    fn add(&mut self, batch: &Batch) {
        self.rows += batch.len() as u64;
        self.entries += batch.values.len() as u64;
        self.missing_cells += batch.missing.len() as u64;
        for row in batch.rows().iter() {
            self.unlabelled += u64::from(row.target.is_nan());
            self.weighted += u64::from(!row.target.is_nan() && row.weight != 1.0);
        }
    }
}

/// Text on its way out.
struct Lines<'a> {
    buffer: Vec<u8>,
    out: Compressor<'a>,
    control: &'a Control,
}

impl Lines<'_> {
    fn end_line(&mut self) -> Result<()> {
        self.buffer.push(b'\n');
        if self.buffer.len() >= 64 << 10 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.control.check()?;
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
