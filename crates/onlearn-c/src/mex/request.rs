//! The fields that the MATLAB functions send.

use super::abi::onlearn_mex_field;
use crate::boundary::{slice, text};
use crate::rows::Rows;
use onlearn::{Error, Labels, Result, Task};

pub struct Request<'a>(Vec<(&'a str, &'a onlearn_mex_field)>);

impl<'a> Request<'a> {
    /// Each field must describe an array that lasts for `'a`.
    pub unsafe fn new(fields: &'a [onlearn_mex_field]) -> Result<Self> {
        // SAFETY: the caller's promise.
        let named = |field: &'a onlearn_mex_field| Ok((unsafe { text(field.name, "name") }?, field));
        fields.iter().map(named).collect::<Result<_>>().map(Self)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|field| field.0 == name)
    }

    fn field(&self, name: &str, is_bytes: bool) -> Result<&'a onlearn_mex_field> {
        let found = self.0.iter().find(|(known, field)| *known == name && (field.is_bytes != 0) == is_bytes);
        found.map(|found| found.1).ok_or_else(|| malformed(name))
    }

    pub fn numbers(&self, name: &str) -> Result<&'a [f64]> {
        let field = Some(self.field(name, false)?).filter(|field| field.column_starts.is_null());
        let field = field.ok_or_else(|| malformed(name))?;
        // SAFETY: the field is a dense matrix of doubles.
        unsafe { slice(field.data.cast(), field.rows * field.columns, name) }
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.numbers(name)?.first().copied().ok_or_else(|| malformed(name))
    }

    pub fn bytes(&self, name: &str) -> Result<&'a [u8]> {
        let field = self.field(name, true)?;
        // SAFETY: the field is a matrix of bytes, which is never sparse.
        unsafe { slice(field.data.cast(), field.rows * field.columns, name) }
    }

    pub fn text(&self, name: &str) -> Result<&'a str> {
        str::from_utf8(self.bytes(name)?).map_err(|_| Error::usage(format!("the text of {name} is not UTF-8")))
    }

    /// Empty if the field is absent.
    pub fn texts(&self, name: &str) -> Result<Vec<&'a str>> {
        Ok(if self.has(name) { self.text(name)?.split_terminator('\0').collect() } else { Vec::new() })
    }

    /// A list in which names and values take turns.
    pub fn pairs(&self, name: &str) -> Result<Vec<(&'a str, &'a str)>> {
        Ok(self.texts(name)?.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect())
    }

    pub fn task(&self) -> Result<Task> {
        self.text("task")?.parse()
    }

    /// MATLAB sends the transpose, whose columns are the rows.
    pub fn rows(&self) -> Result<Rows<'a>> {
        let &onlearn_mex_field { rows, columns, data, column_starts, row_indices, .. } = self.field("Xt", false)?;
        // SAFETY: the field is a matrix of doubles.
        unsafe {
            match column_starts.is_null() {
                true => Rows::dense(columns, rows, data.cast()),
                false => Rows::sparse(columns, rows, column_starts, row_indices, data.cast()),
            }
        }
    }

    pub fn targets(&self) -> Result<Targets<'a>> {
        let owned = |name: &str| Ok::<_, Error>(self.texts(name)?.into_iter().map(str::to_owned).collect());
        Ok(Targets {
            task: self.task()?,
            classes: owned("classes")?,
            numbers: self.numbers("Y")?,
            names: owned("names")?,
            weights: self.has("weights").then(|| self.numbers("weights")).transpose()?,
        })
    }
}

/// The labels of a request. Text labels come as positions in a list of names.
pub struct Targets<'a> {
    task: Task,
    classes: Vec<String>,
    numbers: &'a [f64],
    names: Vec<String>,
    weights: Option<&'a [f64]>,
}

impl Targets<'_> {
    pub fn all(&self) -> Labels<'_> {
        self.part(0..self.numbers.len())
    }

    pub fn part(&self, rows: std::ops::Range<usize>) -> Labels<'_> {
        let numbers = &self.numbers[rows.clone()];
        let labels = if self.names.is_empty() { Labels::numbers(numbers) } else { Labels::coded(numbers, &self.names) };
        let labels = labels.task(self.task).classes(&self.classes);
        self.weights.map_or(labels, |weights| labels.weights(&weights[rows]))
    }
}

fn malformed(name: &str) -> Error {
    Error::usage(format!("the gateway got no {name} of the right type; run ol_build again"))
}
