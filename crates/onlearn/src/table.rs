//! Aligned text tables, in which users' text stays text.

use onlearn_core::text::printable;
use std::fmt;
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    headers: Vec<String>,
    rows: Vec<Vec<String>>,
}

fn shown(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    cells.into_iter().map(|cell| printable(cell.as_ref()).into_owned()).collect()
}

impl Table {
    pub fn new(headers: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { headers: shown(headers), rows: Vec::new() }
    }

    /// Names beside values, with no header.
    pub fn of_pairs(pairs: &[(String, String)]) -> Self {
        Self { headers: Vec::new(), rows: pairs.iter().map(|(name, value)| shown([name, value])).collect() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        self.rows.push(shown(cells));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A column after the first goes to the right if it has a header and holds numbers.
    fn is_numeric(&self, column: usize) -> bool {
        let numeric = |cell: &String| cell.split(' ').next().is_some_and(|word| word.parse::<f64>().is_ok());
        let mut cells =
            self.rows.iter().filter_map(|row| row.get(column)).filter(|cell| !matches!(cell.as_str(), "" | "-"));
        column > 0 && !self.headers.is_empty() && cells.all(numeric)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = || std::iter::once(&self.headers).filter(|headers| !headers.is_empty()).chain(&self.rows);
        let width =
            |column: usize| lines().filter_map(|line| line.get(column)).map(|cell| cell.width()).max().unwrap_or(0);
        let columns = 0..lines().map(Vec::len).max().unwrap_or(0);
        let layout: Vec<(usize, bool)> = columns.map(|column| (width(column), self.is_numeric(column))).collect();
        for line in lines() {
            let padded = line.iter().zip(&layout).map(|(cell, &(width, right))| {
                let padding = " ".repeat(width - cell.width());
                if right { padding + cell } else { format!("{cell}{padding}") }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// A number to four significant digits or so.
pub(crate) fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if (1e-3..1e7).contains(&size) => {
            format!("{value:.*}", (3.0 - size.log10().floor()).clamp(0.0, 6.0) as usize)
        }
        _ => format!("{value:.3e}"),
    }
}

/// A count with commas between thousands.
pub(crate) fn grouped(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_and_escape_codes_stay_text() {
        let mut table = Table::new(["name", "n"]);
        table.row(["日本", "10"]).row(["\u{1b}", "5"]);
        assert_eq!(table.to_string(), "name     n\n日本    10\n\\u{1b}   5\n");
    }

    #[test]
    fn numbers_are_short() {
        assert_eq!([0.21845, 1234.56, 2.5e9, -0.0000123].map(rounded), ["0.2185", "1235", "2.500e9", "-1.230e-5"]);
        assert_eq!(grouped(1_002_030), "1,002,030");
    }
}
