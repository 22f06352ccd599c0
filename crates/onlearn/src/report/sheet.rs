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
    pub cells: Cells,
}

#[derive(Clone, Debug)]
pub enum Cells {
    Text(Vec<String>),
    /// Shown times `factor`, with that many decimals.
    Numbers {
        numbers: Vec<Option<Number>>,
        factor: f64,
        decimals: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub value: f64,
    pub std: Option<f64>,
    pub is_marked: bool,
}

/// A cell as a person sees it.
#[derive(Clone, Debug, PartialEq)]
pub enum Shown<'a> {
    Text(&'a str),
    Absent,
    Number { exact: f64, value: String, std: Option<String>, is_marked: bool },
}

impl Column {
    pub fn text(key: &str, cells: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { key: key.into(), title: key.into(), cells: Cells::Text(cells.into_iter().map(Into::into).collect()) }
    }

    /// With the decimals that give the smallest number `digits` significant ones.
    pub fn numbers(key: &str, title: &str, numbers: Vec<Option<Number>>, factor: f64, digits: usize) -> Self {
        const MOST_DECIMALS: f64 = 6.0;
        let sizes = numbers.iter().flatten().map(|number| (number.value * factor).abs());
        let smallest = sizes.filter(|size| PLAIN_SIZES.contains(size)).reduce(f64::min).unwrap_or(1.0);
        let decimals = (digits as f64 - 1.0 - smallest.log10().floor()).clamp(0.0, MOST_DECIMALS) as usize;
        Self { key: key.into(), title: title.into(), cells: Cells::Numbers { numbers, factor, decimals } }
    }

    pub fn with_decimals(mut self, wanted: usize) -> Self {
        if let Cells::Numbers { decimals, .. } = &mut self.cells {
            *decimals = wanted;
        }
        self
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.cells, Cells::Numbers { .. })
    }

    /// The deviations are padded with `filler`, so that the ± signs line up.
    pub fn aligned(&self, filler: &str) -> Vec<Shown<'_>> {
        let mut cells = self.shown();
        let deviations = cells
            .iter_mut()
            .filter_map(|shown| if let Shown::Number { std, .. } = shown { std.as_mut() } else { None });
        let deviations: Vec<&mut String> = deviations.collect();
        let width = deviations.iter().map(|std| std.len()).max().unwrap_or(0);
        deviations.into_iter().for_each(|std| std.insert_str(0, &filler.repeat(width - std.len())));
        cells
    }

    pub fn shown(&self) -> Vec<Shown<'_>> {
        match self.cells {
            Cells::Text(ref cells) => cells.iter().map(|text| Shown::Text(text)).collect(),
            Cells::Numbers { ref numbers, factor, decimals } => numbers
                .iter()
                .map(|number| number.map_or(Shown::Absent, |number| number.shown(factor, decimals)))
                .collect(),
        }
    }
}

impl Number {
    fn shown(self, factor: f64, decimals: usize) -> Shown<'static> {
        let is_plain = self.value == 0.0 || PLAIN_SIZES.contains(&(self.value * factor).abs());
        let text = |number: f64, mantissa_decimals: usize| match is_plain {
            true => format!("{:.decimals$}", number * factor),
            false => format!("{:.mantissa_decimals$e}", number * factor),
        };
        let (value, std) = (text(self.value, 3), self.std.map(|std| text(std, 1)));
        Shown::Number { exact: self.value, value, std, is_marked: self.is_marked }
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
