//! Rows as the columns of a table.

use super::arff::ArffWriter;
use super::cells::{Column, Kind, TableWriter, Value};
use super::csv::CsvWriter;
use super::{Lines, Tally};
use crate::cache::Spool;
use crate::{Format, Schema};
use onlearn_core::{Control, Error, Result, Task};
use std::collections::HashSet;

/// Past this, a header would be longer than a line may be.
const MOST_COLUMNS: usize = 1 << 22;

pub(super) fn write(
    spool: Spool,
    schema: &Schema,
    tally: &Tally,
    to: Format,
    lines: &mut Lines<'_>,
    control: &Control,
) -> Result<()> {
    if schema.features() > MOST_COLUMNS {
        return Err(Error::limit(format!(
            "{to} would need {} columns, and the limit is {MOST_COLUMNS}; convert to libsvm or cache, or use --hash-bits",
            schema.features()
        )));
    }
    let first = schema.first_index() as usize;
    let mut names = Names::default();
    let target = names.unique(schema.target_name().unwrap_or("label").to_owned());
    let name = |index: usize| if schema.has_names() { schema.feature_name(index as u32) } else { format!("f{index}") };
    let mut columns: Vec<Column> =
        (first..=schema.width()).map(|index| Column { name: names.unique(name(index)), kind: Kind::Number }).collect();
    let classes = schema.classes().names();
    let kind = if schema.task() == Task::Regression { Kind::Number } else { Kind::Nominal(classes.to_vec()) };
    columns.push(Column { name: target, kind });
    if first == 0 {
        control
            .warn("the data counts features from 0 and a table from 1, so a model meets both only with --zero-based");
    }
    let all_cells = tally.rows as f64 * columns.len() as f64;
    if to != Format::Arff && all_cells > 1e8 && all_cells > 20.0 * tally.entries as f64 {
        control.warn(&format!(
            "{to} will spell out {all_cells:.1e} cells, nearly all zeros; arff and libsvm leave them out"
        ));
    }

    let weights = (tally.weighted > 0).then(|| names.unique("weight".to_owned()));
    let mut writer: Box<dyn TableWriter> = match to {
        Format::Arff => Box::new(ArffWriter::new(&columns, 0)),
        _ => Box::new(CsvWriter::new(&columns, if to == Format::Tsv { b'\t' } else { b',' }, weights)),
    };
    writer.header(&mut lines.buffer)?;
    lines.end_line()?;
    let mut cells = Vec::new();
    spool.replay(|rows| {
        for (at, row) in rows.iter().enumerate() {
            cells.clear();
            cells.extend(row.entries().map(|(index, value)| (index - first, Value::Number(value))));
            cells.extend(rows.missing(at).map(|index| (index as usize - first, Value::Missing)));
            cells.sort_by_key(|&(column, _)| column);
            let (target, weight) = match row.target {
                target if target.is_nan() => (Value::Missing, 1.0),
                target if classes.is_empty() => (Value::Number(target), row.weight),
                target => (Value::Text(&classes[target as usize]), row.weight),
            };
            cells.push((columns.len() - 1, target));
            writer.row(&cells, weight, &mut lines.buffer)?;
            lines.end_line()?;
        }
        Ok(())
    })?;
    writer.warnings().iter().for_each(|warning| control.warn(warning));
    Ok(())
}

#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn unique(&mut self, mut name: String) -> String {
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}
