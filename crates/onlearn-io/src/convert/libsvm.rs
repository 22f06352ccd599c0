//! LIBSVM text, which holds a numeric label and numbered features and nothing else.

use super::spooled::Spooled;
use crate::values::number;
use onlearn_core::text::quoted;
use onlearn_core::{Control, Result};
use std::io::Write;

pub(super) fn write(data: Spooled, control: &Control, out: &mut dyn Write) -> Result<()> {
    let Spooled { rows: spool, schema, tally, .. } = data;
    let names = schema.classes().names();
    let numeric = names.iter().all(|name| number::parse(name.as_bytes()).is_some_and(f64::is_finite));
    if !numeric {
        let listed: Vec<String> =
            names.iter().enumerate().map(|(at, name)| format!("{} is {at}", quoted(name))).collect();
        control.warn(&format!("LIBSVM labels are numbers, so {}", listed.join(", ")));
    }
    let losses = [
        (tally.weighted, "weights other than 1, which are dropped"),
        (tally.missing_cells, "missing cells, which become zeros"),
        (tally.unlabelled, "rows with no label, which are left out"),
    ];
    for (count, what) in losses.into_iter().filter(|&(count, _)| count > 0) {
        control.warn(&format!("LIBSVM cannot hold {what} ({count} of them); ARFF and the cache can"));
    }
    let line = &mut Vec::new();
    spool.replay(|rows| {
        for row in rows.iter().filter(|row| !row.target.is_nan()) {
            if numeric && schema.task().has_classes() {
                line.extend(names[row.target as usize].bytes());
            } else {
                number::put(row.target, line);
            }
            for (index, value) in row.entries() {
                line.push(b' ');
                number::put(index as f64, line);
                line.push(b':');
                number::put(value, line);
            }
            line.push(b'\n');
        }
        control.check()?;
        Ok(out.write_all(line).map(|()| line.clear())?)
    })
}
