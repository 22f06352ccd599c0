//! Predictions as text, one line a row.

use crate::files::Output;
use crate::trained::{Detail, Outcome};
use onlearn_core::{Result, text::printable};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

/// How rows are predicted, and what is said about each.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    pub(crate) fresh: bool,
    pub(crate) detail: Detail,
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
}

/// Collects lines, and writes them out a batch at a time so that a slow pipe is answered as it goes.
pub(crate) struct PredictionWriter {
    output: Output,
    detail: Detail,
    lines: String,
}

impl PredictionWriter {
    pub fn create(path: &Path, atomic: bool, detail: Detail) -> Result<Self> {
        Ok(Self { output: Output::create(path, atomic)?, detail, lines: String::new() })
    }

    /// `classes` is empty in regression.
    pub fn push(&mut self, outcome: &Outcome<'_>, classes: &[String]) {
        if classes.is_empty() {
            push_number(&mut self.lines, outcome.prediction);
        } else {
            self.lines.push_str(&printable(&classes[outcome.prediction as usize]));
            let numbers = match self.detail {
                Detail::Label => &[],
                Detail::Probabilities => outcome.probabilities,
                Detail::Scores => outcome.scores,
            };
            for &number in numbers {
                self.lines.push('\t');
                push_number(&mut self.lines, number);
            }
        }
        self.lines.push('\n');
    }

    /// Adds an empty line for each skipped row that came before row `at`, so that lines and rows stay in step.
    pub fn push_gaps(&mut self, skipped_before: &mut &[usize], at: usize) {
        while let [first, rest @ ..] = *skipped_before
            && *first <= at
        {
            self.lines.push('\n');
            *skipped_before = rest;
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.output.write_all(self.lines.as_bytes())?;
        self.lines.clear();
        Ok(self.output.flush()?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.output.commit()
    }
}

/// The shortest text that reads back as the same number.
fn push_number(line: &mut String, number: f64) {
    let _infallible = write!(line, "{}", onlearn_core::Value::Number(number + 0.0));
}
