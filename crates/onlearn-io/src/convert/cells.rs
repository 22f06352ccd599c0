//! A table on its way out, as the CSV and ARFF writers see it.

use crate::encoder::table::memory::Cell;
use crate::values::date;
use onlearn_core::{Control, Result};
use std::io::Write;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Number,
    Date,
    Nominal(Vec<String>),
    Text,
}

/// The target is the last column.
#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    pub kind: Kind,
}

/// Spells a table in one format.
pub(super) trait TableWriter {
    /// `cells` are by ascending column, and end with the target. Only a zero in a column of numbers is left out.
    fn row(&mut self, cells: &[(usize, Cell<'_>)], weight: f64) -> Result<()>;
    /// Writes what is held back, and warns of any change to the cells.
    fn finish(&mut self, _control: &Control) -> Result<()> {
        Ok(())
    }
}

/// Every column's value, with the zeros put back.
pub(super) fn filled<'a>(cells: &[(usize, Cell<'a>)]) -> impl Iterator<Item = Cell<'a>> {
    let mut next = 0;
    cells.iter().flat_map(move |&(column, value)| {
        let zeros = column - std::mem::replace(&mut next, column + 1);
        std::iter::repeat_n(Cell::Number(0.0), zeros).chain([value])
    })
}

/// The fewest digits that read back as `number`.
pub(super) fn put_number(number: f64, line: &mut Vec<u8>) {
    let written = match number.abs() {
        0.0 => line.write_all(b"0"),
        size if size < 1e15 && number == number as i64 as f64 => write!(line, "{}", number as i64),
        1e-5..1e15 => write!(line, "{number}"),
        _ => write!(line, "{number:e}"),
    };
    written.expect("a vector takes any bytes");
}

pub(super) fn iso_date(days: f64) -> Result<String> {
    date::to_iso(days).ok_or_else(|| {
        onlearn_core::Error::data("a date lies outside the years 0 to 9999; --ignore its column, or convert to a cache")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_exact() {
        let numbers = [0.0, -3.0, 0.1, 0.1 + 0.2, 1e-7, -2.5e20, 123_456_789_012.0, 5e-324];
        let spelled = numbers.map(|number| {
            let mut line = Vec::new();
            put_number(number, &mut line);
            String::from_utf8(line).unwrap()
        });
        assert_eq!(spelled.join(" "), "0 -3 0.1 0.30000000000000004 1e-7 -2.5e20 123456789012 5e-324");
    }
}
