//! CSV and TSV, with a header, in UTF-8.

use super::cells::{Column, Kind, TableWriter, Value, filled, iso_date, put_number};
use onlearn_core::Result;

pub(super) struct CsvWriter<'a> {
    columns: &'a [Column],
    separator: u8,
    /// The name of the first column, if it holds weights.
    weights: Option<String>,
    formulas: u64,
    like_missing: u64,
    flattened: u64,
}

impl<'a> CsvWriter<'a> {
    pub fn new(columns: &'a [Column], separator: u8, weights: Option<String>) -> Self {
        Self { columns, separator, weights, formulas: 0, like_missing: 0, flattened: 0 }
    }

    fn put_text(&mut self, text: &str, line: &mut Vec<u8>) {
        // A quote in TSV may be literal, so it cannot protect these.
        const BREAKS: [char; 3] = ['\t', '\n', '\r'];
        if self.separator == b'\t' && text.contains(BREAKS) {
            self.flattened += 1;
            return self.put_text(&text.replace(BREAKS, " "), line);
        }
        let formula = is_formula(text);
        self.formulas += u64::from(formula);
        let plain =
            !text.contains([',', ';', '\t', '|', '"', '\n', '\r']) && !text.starts_with('#') && text.trim() == text;
        let quote = (!plain).then_some(b'"');
        line.extend(quote.into_iter().chain(formula.then_some(b'\'')));
        line.extend(text.bytes().flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
        line.extend(quote);
    }
}

/// Whether a spreadsheet would run `text`. A sign starts many harmless values, such as `-`, `+1` and `@name`, so
/// after one it takes the mark of a call or of a reference to something else.
fn is_formula(text: &str) -> bool {
    match text.trim_start().as_bytes() {
        [b'=', _, ..] => true,
        [b'+' | b'-' | b'@', rest @ ..] => rest.iter().any(|byte| b"(|!".contains(byte)),
        _ => false,
    }
}

impl TableWriter for CsvWriter<'_> {
    fn header(&mut self, line: &mut Vec<u8>) -> Result<()> {
        let (weights, columns) = (self.weights.clone(), self.columns);
        for name in weights.iter().chain(columns.iter().map(|column| &column.name)) {
            self.put_text(name, line);
            line.push(self.separator);
        }
        line.pop();
        Ok(())
    }

    fn row(&mut self, cells: &[(usize, Value<'_>)], weight: f64, line: &mut Vec<u8>) -> Result<()> {
        if self.weights.is_some() {
            put_number(weight, line);
            line.push(self.separator);
        }
        let start = line.len();
        for (value, column) in filled(cells).zip(self.columns) {
            match value {
                Value::Missing => {}
                Value::Number(days) if column.kind == Kind::Date => line.extend(iso_date(days)?.bytes()),
                Value::Number(number) => put_number(number, line),
                Value::Text(text) => {
                    self.like_missing +=
                        u64::from(!text.is_empty() && crate::spelling::is_missing(text.as_bytes(), &[]));
                    self.put_text(text, line);
                }
            }
            line.push(self.separator);
        }
        line.pop();
        // A row of empty cells would be taken for a blank one.
        if line.len() - start < self.columns.len() {
            line.extend(b"NA");
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let changes = [
            (self.formulas, "that a spreadsheet would run as formulas now start with an apostrophe"),
            (self.like_missing, "hold a value such as NA, which will be read as missing; ARFF keeps the two apart"),
            (self.flattened, "held tabs or line breaks, which are now spaces; CSV keeps them"),
        ];
        changes
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, what)| format!("{count} cells {what}"))
            .collect()
    }
}
