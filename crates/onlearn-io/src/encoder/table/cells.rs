//! Turns one cell into features. Files, data frames and single records all come through here.

use super::profile::Profile;
use crate::bytes::decode;
use crate::encoder::{Entries, Factors, Ngrams, RawLabel, RowError, RowResult, Vocabulary};
use crate::records::RawCell;
use crate::schema::{Features, Kind};
use crate::values::date::DateOrder;
use crate::values::{Decimal, Formatted, boolean, date, is_currency, is_missing, is_none, number, words};
use onlearn_core::limits::is_usable;
use onlearn_core::text::quoted;
use onlearn_core::{Batch, Error, Result};
use std::borrow::Cow;

/// How one input spells a column.
#[derive(Clone, Debug, Default)]
pub(crate) struct CellFormat {
    pub decimal: Option<Decimal>,
    pub unit: String,
    pub date_order: Option<DateOrder>,
    /// Further spellings of a missing cell.
    pub missing: Vec<String>,
    /// Whether a target holds quantities or dates, whose spelling need not be kept.
    pub is_quantity: bool,
}

impl CellFormat {
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.decimal != Some(Decimal::Comma) && self.unit.is_empty()
    }

    #[inline]
    fn number(&self, text: &[u8]) -> Option<f64> {
        if self.is_plain()
            && let Some(value) = number::parse(text)
        {
            return Some(value);
        }
        if let Some(value) = self.with_decimal_comma(text) {
            return Some(value);
        }
        let written = Formatted::read(text)?;
        let value = written.value(self.decimal, text)?;
        let may_be_bare = value == 0.0 || self.unit.chars().all(is_currency);
        (written.unit == self.unit || (written.unit.is_empty() && may_be_bare)).then_some(value)
    }

    /// The usual case of a file with decimal commas, without allocating.
    fn with_decimal_comma(&self, text: &[u8]) -> Option<f64> {
        let mut buffer = [0; 32];
        let is_simple = self.decimal == Some(Decimal::Comma) && self.unit.is_empty() && !text.contains(&b'.');
        let copy = buffer.get_mut(..text.len()).filter(|_| is_simple)?;
        copy.iter_mut().zip(text).for_each(|(to, &from)| *to = if from == b',' { b'.' } else { from });
        number::parse(copy)
    }

    #[inline]
    pub fn label<'a>(&self, cell: &'a RawCell<'_>) -> Result<RawLabel<'a>> {
        match cell {
            RawCell::Missing => Ok(RawLabel::MISSING),
            RawCell::Number(value) => Ok(RawLabel { value: *value, text: b"" }),
            RawCell::Text(text) | RawCell::Word(text) => Ok(self.spelled_label(text)),
            RawCell::Nested => {
                Err(Error::data("the target is a list or an object, and multi-label data is not supported"))
            }
        }
    }

    #[inline]
    pub fn spelled_label<'a>(&self, text: &'a [u8]) -> RawLabel<'a> {
        let plain = RawLabel::spelled(text);
        if !self.is_quantity || (self.is_plain() && !plain.value.is_nan()) {
            return plain;
        }
        match self.number(text).or_else(|| date::parse(text, self.date_order)) {
            Some(value) if value != plain.value => RawLabel { value, text: b"" },
            Some(_) => plain,
            None => RawLabel { value: f64::NAN, text },
        }
    }

    /// The value of a cell of a numeric or date column; `None` if it is missing. The error lacks the column's name.
    #[inline]
    pub fn scalar(&self, kind: Kind, cell: &RawCell<'_>) -> Result<Option<f64>> {
        let value = match cell {
            RawCell::Missing => return Ok(None),
            RawCell::Number(value) => *value,
            RawCell::Nested => return Err(nested()),
            RawCell::Text(text) | RawCell::Word(text) if is_missing(text, &self.missing) => return Ok(None),
            RawCell::Text(text) | RawCell::Word(text) => {
                let value = match kind {
                    Kind::Date(known) => date::parse(text, self.date_order.or(known)),
                    _ => self.number(text).or_else(|| boolean(text)),
                };
                match value {
                    Some(value) => value,
                    None if is_none(text) => return Ok(None),
                    None => return Err(self.type_error(kind, text)),
                }
            }
        };
        if is_usable(value) {
            Ok(Some(value))
        } else if value.is_nan() {
            Ok(None)
        } else {
            Err(Error::data(format!("the value {} {}", number::spell(value), number::why_unusable(value))))
        }
    }

    pub fn weight(&self, cell: &RawCell<'_>) -> Result<f64> {
        match self.scalar(Kind::Number, cell) {
            Ok(Some(weight)) if weight >= 0.0 => Ok(weight),
            Ok(Some(weight)) => Err(Error::data(format!("the weight {} is negative", number::spell(weight)))),
            Ok(None) => Err(Error::data("the weight is missing")),
            Err(_) => Err(Error::data(format!(
                "the weight {} is not a usable number",
                quoted(&*text_of(cell, &[])?.unwrap_or_default())
            ))),
        }
    }

    #[cold]
    fn type_error(&self, kind: Kind, text: &[u8]) -> Error {
        const HINT: &str =
            "if it stands for no value, give it to --missing; else give the column to --nominal, --text or --ignore";
        let cell = quoted(text);
        Error::data(match (kind, Formatted::read(text)) {
            (Kind::Date(_), _) if date::is_date(text) => {
                format!("the order of day and month in {cell} is in doubt; give --date-order")
            }
            (Kind::Date(_), _) => format!("{cell} is not a date; {HINT}"),
            (_, Some(written)) if written.value(self.decimal, text).is_none() => {
                format!(
                    "the marks in {cell} do not fit the other numbers; give --decimal point or --decimal comma, and write them alike"
                )
            }
            (_, Some(_)) if !self.unit.is_empty() => {
                format!("{cell} lacks the unit of the other numbers, {}", quoted(&self.unit))
            }
            _ => format!("{cell} is not a number; {HINT}"),
        })
    }
}

fn nested() -> Error {
    Error::data("the value is a list or an object; flatten it, or give its key to --ignore")
}

/// The open row, and scratch space.
#[derive(Default)]
pub(crate) struct RowBuilder {
    entries: Entries,
    /// The nominal and text cells with their columns, if they are kept.
    pub words: Option<Vec<(usize, String)>>,
    key: Vec<u8>,
    ngrams: Ngrams,
    factors: Factors,
    /// For each of the schema's columns, the last row that had it.
    seen: Vec<u64>,
    rows: u64,
}

/// The text of a nominal or text cell, in UTF-8; `None` if it is missing.
#[inline]
fn text_of<'a>(cell: &'a RawCell<'_>, missing: &[String]) -> Result<Option<Cow<'a, str>>> {
    Ok(match cell {
        RawCell::Missing => None,
        RawCell::Nested => return Err(nested()),
        RawCell::Number(value) => (!value.is_nan()).then(|| number::spell(*value).into()),
        RawCell::Text(text) if is_missing(text, missing) => None,
        RawCell::Text(text) | RawCell::Word(text) => Some(decode::text(text)),
    })
}

/// `3` and `3.0` are one category, as are `true` and `TRUE`.
#[inline]
fn canonical(text: &[u8]) -> &[u8] {
    if text.ends_with(b"0")
        && let Some(point) = text.iter().rposition(|&byte| byte != b'0').filter(|&at| at > 0 && text[at] == b'.')
        && text[..point].iter().all(|&byte| byte.is_ascii_digit() || byte == b'-')
    {
        return &text[..point];
    }
    boolean(text).map_or(text, |value| if value == 0.0 { b"false" } else { b"true" })
}

/// The type of a column that has only this cell to go by.
pub(crate) fn kind_of(cell: &RawCell<'_>, missing: &[String]) -> Kind {
    let mut profile = Profile::default();
    profile.observe(cell, missing, 0);
    // With no other cells, a unit cannot be told from the end of a code.
    if profile.unit().is_empty() { profile.inference().kind() } else { Kind::Nominal }
}

impl RowBuilder {
    pub fn start(&mut self) {
        self.entries.clear();
        self.factors.clear();
        self.rows += 1;
    }

    /// Notes that the row has `column`, which it may have only once.
    #[inline]
    pub fn note(&mut self, column: usize, features: &Features) -> Result<()> {
        if self.seen.len() <= column {
            self.seen.resize(column + 1, 0);
        }
        if std::mem::replace(&mut self.seen[column], self.rows) == self.rows {
            return Err(Error::data(format!("the key {} is repeated", quoted(features.names.key(column)))));
        }
        Ok(())
    }

    /// Adds the crosses of the cells so far.
    #[inline]
    pub fn cross(&mut self, vocabulary: &mut Vocabulary<'_>) -> RowResult {
        self.factors.multiply(vocabulary, &mut self.entries)
    }

    /// Moves the row to `batch`. Each of `expected`, a column with its feature, is missing unless it was noted.
    pub fn finish(&mut self, expected: impl Iterator<Item = (usize, u32)>, batch: &mut Batch) -> Result<()> {
        for (_, index) in expected.filter(|&(column, _)| self.seen.get(column) != Some(&self.rows)) {
            self.entries.push_missing(index);
        }
        self.entries.flush(batch)
    }

    #[inline]
    pub fn scalar(&mut self, index: u32, value: Option<f64>) {
        match value {
            Some(value) => self.entries.push(index, value),
            None => self.entries.push_missing(index),
        }
    }

    /// Adds a cell of one of the schema's columns.
    #[inline]
    pub fn cell(
        &mut self,
        column: usize,
        style: &CellFormat,
        cell: &RawCell<'_>,
        vocabulary: &mut Vocabulary<'_>,
    ) -> RowResult {
        self.features_of(column, style, cell, vocabulary).map_err(|halt| match halt {
            RowError::Bad(error) => RowError::Bad(in_column(&quoted(vocabulary.features().names.key(column)), &error)),
            RowError::Stale => RowError::Stale,
        })
    }

    #[inline]
    fn features_of(
        &mut self,
        column: usize,
        style: &CellFormat,
        cell: &RawCell<'_>,
        vocabulary: &mut Vocabulary<'_>,
    ) -> RowResult {
        let about = vocabulary.features().columns[column];
        if let Some(words) = self.words.as_mut().filter(|_| matches!(about.kind, Kind::Nominal | Kind::Text)) {
            words.extend(text_of(cell, &style.missing)?.map(|text| (column, text.into_owned())));
        }
        match about.kind {
            Kind::Ignored | Kind::Target | Kind::Weight => {}
            Kind::Number | Kind::Date(_) => {
                let value = style.scalar(about.kind, cell)?;
                self.factors
                    .note(about.seed, vocabulary.features(), || (about.seed, about.index, value.unwrap_or(0.0)));
                self.scalar(about.index, value);
            }
            Kind::Nominal => {
                if let Some(text) = text_of(cell, &style.missing)? {
                    self.category(column, canonical(text.as_bytes()), 1.0, vocabulary)?;
                }
            }
            Kind::Text => {
                let mut outcome = Ok(());
                self.ngrams.clear();
                words::split(&text_of(cell, &style.missing)?.unwrap_or_default(), |word| {
                    if outcome.is_ok() {
                        outcome = self.word(column, word.as_bytes(), vocabulary);
                    }
                });
                outcome?;
            }
            Kind::Untyped if *cell == RawCell::Nested => return Err(nested().into()),
            Kind::Untyped => {
                let kind = kind_of(cell, &style.missing);
                if kind != Kind::Untyped
                    && let Some(features) = vocabulary.grow()?
                {
                    features.columns[column].kind = kind;
                    return self.features_of(column, style, cell, vocabulary);
                }
                self.entries.push_missing(about.index);
            }
        }
        Ok(())
    }

    #[inline]
    fn category(&mut self, column: usize, name: &[u8], value: f64, vocabulary: &mut Vocabulary<'_>) -> RowResult {
        if let Some(index) = vocabulary.category(column, name, &mut self.key)? {
            let seed = vocabulary.features().columns[column].seed;
            self.factors.note(seed, vocabulary.features(), || (words::hash(name, seed), index, value));
            self.entries.push(index, value);
        }
        Ok(())
    }

    #[inline]
    fn word(&mut self, column: usize, word: &[u8], vocabulary: &mut Vocabulary<'_>) -> RowResult {
        let seed = vocabulary.features().columns[column].seed;
        let (hash, prefix) =
            (words::hash(word, seed), |features: &Features| [features.names.key(column), b":"].concat());
        if let Some(index) = vocabulary.named_bucket(hash, |features| [&prefix(features), word].concat())? {
            self.factors.note(seed, vocabulary.features(), || (hash, index, 1.0));
            self.entries.push(index, 1.0);
        }
        if vocabulary.features().ngrams > 1 {
            self.ngrams.push(word, seed, prefix, vocabulary, &mut self.entries)?;
        }
        Ok(())
    }

    /// Adds a cell under a key that is not among the schema's columns.
    pub fn new_cell(
        &mut self,
        name: &[u8],
        style: &CellFormat,
        cell: &RawCell<'_>,
        vocabulary: &mut Vocabulary<'_>,
    ) -> RowResult {
        if vocabulary.features().has_room_for_column(name) {
            if matches!(vocabulary, Vocabulary::Frozen(_)) {
                return Ok(());
            }
            let kind = kind_of(cell, &style.missing);
            if kind == Kind::Untyped && *cell != RawCell::Nested {
                return Ok(());
            }
            let Some(features) = vocabulary.grow()? else { return Ok(()) };
            let column = features.add_column(name, kind, false)?;
            return self.cell(column, style, cell, vocabulary);
        }
        let seed = words::hash(name, 0);
        let (hash, value) = match style.scalar(Kind::Number, cell) {
            Ok(value) => (seed, value),
            Err(error) if !matches!(cell, RawCell::Text(_)) => return Err(in_column(&quoted(name), &error).into()),
            Err(_) => (words::hash(text_of(cell, &style.missing)?.unwrap_or_default().as_bytes(), seed), Some(1.0)),
        };
        if let Some(value) = value
            && let Some(index) = vocabulary.bucket(hash)?
        {
            self.entries.push(index, value);
        }
        Ok(())
    }
}

#[cold]
pub(crate) fn in_column(shown: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("in column {shown}, {}", error.cause()))
}
