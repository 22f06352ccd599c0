//! Writes data in another format. The rows are read once into a spool, because every header depends on all of them.

mod arff;
mod cells;
mod csv;
mod libsvm;
mod table;
mod words;

use crate::cache::{Spool, scratch_file};
use crate::decode::{Compression, Compressor};
use crate::schema::Kind;
use crate::{Format, Input, LOOK_AHEAD_ROWS, Label, Purpose, ReadOptions, Reader, Resources, Schema, date, infer_task};
use onlearn_core::{Batch, Control, Error, Result};
use std::io::Write;
use std::path::Path;
use words::WordSpool;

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
    let data = Spooled::read(inputs, options, resources, to, path)?;
    let states_task = to == Format::Cache || (to == Format::Arff && options.task.is_none());
    if !states_task && !data.labels_show_task() {
        let task = data.schema.task();
        resources.control.warn(&format!("{to} does not hold the task; read the output with --task {task}"));
    }
    let out = Compressor::new(out, Compression::from_extension(path))?;
    let (mut lines, mut rows) = (Lines { buffer: Vec::new(), out, control: &resources.control }, data.tally.rows);
    match to {
        Format::Cache => data.rows.write_cache(&data.schema, &mut lines.out)?,
        Format::Libsvm => rows = libsvm::write(data, &mut lines)?,
        _ => table::write(data, options, to, &mut lines)?,
    }
    lines.flush()?;
    lines.out.finish()?;
    Ok(rows)
}

/// The whole input.
struct Spooled {
    rows: Spool,
    /// If a table is to become a table.
    words: Option<WordSpool>,
    schema: Schema,
    tally: Tally,
}

impl Spooled {
    fn read(inputs: &[Input], options: &ReadOptions, resources: &Resources, to: Format, path: &Path) -> Result<Self> {
        let keep_words = matches!(to, Format::Csv | Format::Tsv | Format::Arff);
        let options = ReadOptions { keep_words, ..options.clone() };
        let mut reader = Reader::open(inputs, &options, None, Purpose::Learn, resources)?;
        let (mut rows, mut tally) = (Spool::new(scratch_file(Some(path))?), Tally::default());
        // ARFF declares every value; for the others a sample shows whether they look like numbers.
        let most_values = if to == Format::Arff { usize::MAX } else { 100 };
        let mut words = None;
        if keep_words && reader.schema().features.has_columns() {
            words = Some(WordSpool::new(scratch_file(Some(path))?, most_values, resources.max_memory));
        }
        while reader.next_batch()?.is_some() {
            tally.add(reader.batch());
            if to == Format::Arff {
                tally.add_dates(reader.batch(), reader.schema());
            }
            rows.push(reader.batch().rows())?;
            if let Some(spool) = &mut words
                && !spool.push(&reader)?
            {
                words = None;
            }
            resources.control.progress(reader.fraction(), &format!("{} rows", tally.rows));
        }
        Ok(Self { rows, words, schema: reader.into_schema(), tally })
    }

    fn labels_show_task(&self) -> bool {
        let classes = self.schema.classes().names();
        let label = |&target: &f64| match classes.get(target as usize) {
            _ if target.is_nan() => Label::Missing,
            Some(name) => Label::Text(name),
            None => Label::Number(target),
        };
        let inferred = infer_task(self.tally.first_targets.iter().map(label), None, &[], &Control::default());
        inferred.is_ok_and(|(task, _)| task == self.schema.task())
    }
}

/// What the rows hold that some formats cannot.
#[derive(Default)]
struct Tally {
    rows: u64,
    entries: u64,
    unlabelled: u64,
    weighted: u64,
    missing_cells: u64,
    /// The most that a date needs after the point of its seconds.
    second_digits: usize,
    /// Those from which a reader of the output will infer the task.
    first_targets: Vec<f64>,
}

impl Tally {
    fn add(&mut self, batch: &Batch) {
        self.rows += batch.len() as u64;
        self.first_targets.extend(batch.targets.iter().take(LOOK_AHEAD_ROWS - self.first_targets.len()));
        self.entries += batch.values.len() as u64;
        self.missing_cells += batch.missing.len() as u64;
        for row in batch.rows().iter() {
            self.unlabelled += u64::from(row.target.is_nan());
            self.weighted += u64::from(!row.target.is_nan() && row.weight != 1.0);
        }
    }

    fn add_dates(&mut self, batch: &Batch, schema: &Schema) {
        for column in schema.features.columns.iter().filter(|column| matches!(column.kind, Kind::Date(_))) {
            let dates =
                batch.rows().iter().filter_map(|row| Some(row.values[row.indices.binary_search(&column.index).ok()?]));
            let digits = dates.filter_map(|days| Some(date::to_iso(days)?.split_once('.')?.1.len()));
            self.second_digits = digits.fold(self.second_digits, usize::max);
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
