//! A table of results, before it takes the form of a terminal, a file or a page.

/// Outside this range a number is written with an exponent.
const PLAIN_SIZES: std::ops::Range<f64> = 1e-4..1e7;

#[derive(Clone, Debug)]
pub struct Sheet {
    pub caption: String,
    pub columns: Vec<Column>,
    /// What a marked number means, as the end of a sentence that starts with the mark.
    pub mark_meaning: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Column {
    /// For programs. Where the title names a unit, the key's is still the plain one.
    pub key: String,
    pub title: String,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub value: f64,
    pub std: Option<f64>,
    pub is_marked: bool,
}

/// A number's `value` and `std` are rounded for a person.
#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    Absent,
    Number { exact: Number, value: String, std: Option<String> },
}

#[derive(Clone, Copy)]
pub enum Precision {
    Decimals(usize),
    /// The significant digits of a column's smallest number.
    Digits(usize),
}

impl Column {
    pub fn text(key: &str, cells: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let cells = cells.into_iter().map(|text| Cell::Text(text.into())).collect();
        Self { key: key.into(), title: key.into(), cells }
    }

    /// The numbers are shown times `factor`.
    pub fn numbers(key: &str, title: &str, numbers: Vec<Option<Number>>, factor: f64, precision: Precision) -> Self {
        const MOST_DECIMALS: usize = 6;
        let sizes = numbers.iter().flatten().map(|number| (number.value * factor).abs());
        let smallest = sizes.filter(|size| PLAIN_SIZES.contains(size)).reduce(f64::min).unwrap_or(1.0);
        let decimals = match precision {
            Precision::Decimals(decimals) => decimals,
            Precision::Digits(digits) => MOST_DECIMALS.min((digits as f64 - 1.0 - smallest.log10().floor()) as usize),
        };
        let cells = numbers.iter().map(|number| number.map_or(Cell::Absent, |number| number.cell(factor, decimals)));
        Self { key: key.into(), title: title.into(), cells: cells.collect() }
    }

    pub fn is_numeric(&self) -> bool {
        !matches!(self.cells.first(), Some(Cell::Text(_)))
    }

    /// The deviations are padded with `filler`, so that the ± signs line up.
    pub fn aligned(&self, filler: &str) -> Vec<Cell> {
        let mut cells = self.cells.clone();
        let deviations: Vec<&mut String> = cells
            .iter_mut()
            .filter_map(|cell| if let Cell::Number { std, .. } = cell { std.as_mut() } else { None })
            .collect();
        let width = deviations.iter().map(|std| std.len()).max().unwrap_or(0);
        deviations.into_iter().for_each(|std| std.insert_str(0, &filler.repeat(width - std.len())));
        cells
    }
}

impl Number {
    fn cell(self, factor: f64, decimals: usize) -> Cell {
        let is_plain = self.value == 0.0 || PLAIN_SIZES.contains(&(self.value * factor).abs());
        let text = |number: f64, mantissa_decimals: usize| match is_plain {
            true => format!("{:.decimals$}", number * factor),
            false => format!("{:.mantissa_decimals$e}", number * factor),
        };
        Cell::Number { exact: self, value: text(self.value, 3), std: self.std.map(|std| text(std, 1)) }
    }
}

impl Sheet {
    /// The cells row by row, from a function that gives a column's.
    pub fn rows<'a, T>(&'a self, cells_of: impl Fn(&'a Column) -> Vec<T>) -> Vec<Vec<T>> {
        transposed(self.columns.iter().map(cells_of))
    }

    /// The notes, after the one that explains `mark`.
    pub fn notes_with(&self, mark: &str) -> impl Iterator<Item = String> {
        self.mark_meaning.as_ref().map(|meaning| format!("{mark} {meaning}")).into_iter().chain(self.notes.clone())
    }
}

pub fn transposed<T>(columns: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let mut rows: Vec<Vec<T>> = Vec::new();
    for column in columns {
        rows.resize_with(column.len(), Vec::new);
        rows.iter_mut().zip(column).for_each(|(row, cell)| row.push(cell));
    }
    rows
}
