//! The whole input, read once into temporary files.

use super::words::WordSpool;
use crate::records::LOOK_AHEAD_ROWS;
use crate::records::cache::{Spool, scratch_file};
use crate::rows::Reader;
use crate::schema::{Kind, Label, Schema, infer_task};
use crate::values::date;
use crate::{Format, Input, Purpose, ReadOptions, Resources};
use onlearn_core::{Batch, Control, Result};
use std::path::Path;

pub(super) struct Spooled {
    pub rows: Spool,
    /// If a table is to become a table.
    pub words: Option<WordSpool>,
    pub schema: Schema,
    pub tally: Tally,
}

impl Spooled {
    pub fn read(
        inputs: &[Input],
        options: &ReadOptions,
        resources: &Resources,
        to: Format,
        path: &Path,
    ) -> Result<Self> {
        let keep_words = matches!(to, Format::Csv | Format::Tsv | Format::Arff);
        let options = ReadOptions { keep_words, entity: Vec::new(), ..options.clone() };
        let known = options.like.as_deref().map(|like| schema_of(like, &options, resources)).transpose()?;
        let mut reader = Reader::open(inputs, &options, known, Purpose::Learn, resources)?;
        reader.schema().check_one_label("converting")?;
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
            // No cell of these formats holds a list, so each of its features gets a column.
            words = words.filter(|_| !reader.schema().features.columns.iter().any(|column| column.kind.is_list()));
            resources.control.progress(reader.fraction(), &format!("{} rows", tally.rows));
        }
        Ok(Self { rows, words, schema: reader.into_schema(), tally })
    }

    pub fn labels_show_task(&self) -> bool {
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

/// The schema with which the conversion of that file ends.
fn schema_of(path: &Path, options: &ReadOptions, resources: &Resources) -> Result<Schema> {
    let resources = Resources { control: resources.control.muted(), ..resources.clone() };
    let mut reader = Reader::open(&[Input::Path(path.into())], options, None, Purpose::Learn, &resources)?;
    while reader.next_batch()?.is_some() {}
    Ok(reader.into_schema())
}

/// What the rows hold that some formats cannot.
#[derive(Default)]
pub(super) struct Tally {
    pub rows: u64,
    pub entries: u64,
    pub unlabelled: u64,
    pub weighted: u64,
    pub missing_cells: u64,
    /// The most that a date needs after the point of its seconds.
    pub second_digits: usize,
    /// Those from which a reader of the output will infer the task.
    pub first_targets: Vec<f64>,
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
