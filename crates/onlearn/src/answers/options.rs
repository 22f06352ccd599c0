//! What is asked about each row.

use crate::Detail;
use crate::settings::{switch, wrong_value};
use onlearn_core::{Error, Result, Task, text::unknown};
use std::path::Path;
use std::str::FromStr;

/// A file of predictions with named fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// A header, and cells with commas between them.
    Csv,
    /// The same with tabs.
    Tsv,
    /// A JSON object on each line.
    Jsonl,
    /// The columns of the CSV file. It needs the feature `parquet`.
    Parquet,
}

impl FromStr for OutputFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "csv" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            "jsonl" | "ndjson" => Ok(Self::Jsonl),
            "parquet" => Ok(Self::Parquet),
            _ => Err(unknown("output format", name, ["csv", "tsv", "jsonl", "parquet"])),
        }
    }
}

/// How rows are predicted, and what is said about each.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    pub(crate) fresh: bool,
    pub(crate) detail: Detail,
    pub(crate) top: Option<usize>,
    pub(crate) interval: Option<f64>,
    pub(crate) explain: Option<usize>,
    pub(crate) output_format: Option<OutputFormat>,
}

impl PredictOptions {
    /// Predicts each row as the very next one of the stream, for which `auto` leans on the latest labels.
    /// Otherwise rows may come long after the last label.
    #[must_use]
    pub fn fresh(self, fresh: bool) -> Self {
        Self { fresh, ..self }
    }

    /// What follows the label.
    #[must_use]
    pub fn detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Adds the likeliest classes.
    #[must_use]
    pub fn top(self, classes: usize) -> Self {
        Self { top: Some(classes), ..self }
    }

    /// Adds an interval, or a set of classes, that holds the label for a share `level` of the rows.
    #[must_use]
    pub fn interval(self, level: f64) -> Self {
        Self { interval: Some(level), ..self }
    }

    /// Adds the columns that moved the score most. `usize::MAX` gives every one.
    #[must_use]
    pub fn explain(self, columns: usize) -> Self {
        Self { explain: Some(columns), ..self }
    }

    /// Writes named fields. Ids, `top`, `interval` and `explain` imply it, by the file's extension or else as CSV.
    #[must_use]
    pub fn output_format(self, format: OutputFormat) -> Self {
        Self { output_format: Some(format), ..self }
    }

    /// Sets an option from the name of its flag and its value as text, for programs that read them from a user.
    pub fn option(self, name: &str, value: &str) -> Result<Self> {
        let read = |wanted: &str| wrong_value(&format!("--{name}"), wanted, value);
        Ok(match name {
            "fresh" => self.fresh(switch(name, value)?),
            "proba" | "scores" if !switch(name, value)? => self,
            "proba" | "scores" if self.detail != Detail::Label => {
                return Err(Error::usage("--proba and --scores do not go together"));
            }
            "proba" => self.detail(Detail::Probabilities),
            "scores" => self.detail(Detail::Scores),
            "top" => self.top(value.parse().map_err(|_| read("a number of classes"))?),
            "interval" => self.interval(value.parse().map_err(|_| read("a level such as 0.9"))?),
            "explain" if value == "all" => self.explain(usize::MAX),
            "explain" => self.explain(value.parse().map_err(|_| read("a number of columns, or all"))?),
            "output_format" => self.output_format(value.parse()?),
            _ => {
                return Err(unknown(
                    "option",
                    name,
                    "fresh proba scores top interval explain output_format".split(' '),
                ));
            }
        })
    }

    /// Without a task, it checks only what needs none.
    pub(crate) fn check(&self, task: Option<Task>) -> Result<()> {
        let refuse = |cause: &str| Err(Error::usage(cause));
        match (self.top, self.explain, self.interval) {
            (Some(0), ..) => refuse("--top must be at least 1"),
            (_, Some(0), _) => refuse("--explain must be at least 1"),
            (.., Some(level)) if !(level > 0.0 && level < 1.0) => {
                refuse(&format!("--interval takes a level between 0 and 1, such as 0.9, not {level}"))
            }
            _ if task != Some(Task::Regression) => Ok(()),
            (Some(_), ..) => refuse("--top ranks classes, and the task is regression"),
            _ if self.detail == Detail::Probabilities => refuse("a regression model has no probabilities"),
            _ => Ok(()),
        }
    }

    /// Whether an answer takes more from the model than the row's scores.
    #[inline]
    pub(crate) fn consults_history(&self) -> bool {
        self.interval.is_some() || self.explain.is_some()
    }

    /// The rows between two looks at the stop flag.
    pub(crate) fn rows_a_step(&self) -> usize {
        if self.explain.is_some() { 32 } else { 1024 }
    }

    /// The least that the model must work out.
    pub(crate) fn needed_detail(&self) -> Detail {
        if self.top.is_some() || self.interval.is_some() { Detail::Probabilities } else { self.detail }
    }

    /// `None` stands for plain lines. The ids that a model remembers do not change a bare list of labels.
    pub(crate) fn format_for(&self, path: &Path, gives_ids: bool, remembers_ids: bool) -> Option<OutputFormat> {
        let shows_ids = gives_ids || (remembers_ids && self.detail != Detail::Label);
        let by_extension = || path.extension()?.to_str()?.parse().ok();
        // Lines of text can pass for a table in the other formats, but never for Parquet.
        let is_parquet = by_extension() == Some(OutputFormat::Parquet);
        let is_implied = shows_ids || is_parquet || self.top.is_some() || self.consults_history();
        self.output_format.or_else(|| is_implied.then(|| by_extension().unwrap_or(OutputFormat::Csv)))
    }
}
