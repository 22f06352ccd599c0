//! How a training run goes over its data, and what it writes.

use super::delay::Delay;
use crate::history::Lag;
use crate::settings::{switch, wrong_value};
use crate::{Detail, PredictOptions, Settings, Source, files};
use onlearn_core::{Error, Result};
use std::path::{Path, PathBuf};

/// The options of [`Model::train_with`](crate::Model::train_with). The default is one pass in file order.
#[derive(Clone, Debug)]
pub struct TrainOptions {
    pub(super) shuffle: Option<u64>,
    pub(super) passes: usize,
    pub(super) tune: bool,
    pub(super) output: Option<PathBuf>,
    pub(super) checkpoint_every: Option<u64>,
    pub(super) predictions: Option<PathBuf>,
    pub(super) delay: Option<Delay>,
    pub(super) answers: PredictOptions,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            shuffle: None,
            passes: 1,
            tune: false,
            output: None,
            checkpoint_every: None,
            predictions: None,
            delay: None,
            answers: PredictOptions::default(),
        }
    }
}

impl TrainOptions {
    /// Loads the data whole and learns it in a random order.
    #[must_use]
    pub fn shuffle(self, seed: u64) -> Self {
        Self { shuffle: Some(seed), ..self }
    }

    /// Goes over the data several times. The errors and predictions are those of the first pass, the only honest one.
    /// `auto` and `auto-linear` make only as many as do best on held-out rows.
    #[must_use]
    pub fn passes(self, passes: usize) -> Self {
        Self { passes, ..self }
    }

    /// Loads the data whole and first chooses the parameters that were not set, as `compare` does.
    #[must_use]
    pub fn tune(self, tune: bool) -> Self {
        Self { tune, ..self }
    }

    /// Saves the model there at the end, also when the stop flag ends the run.
    #[must_use]
    pub fn output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }

    /// Also saves the model to the output after every so many rows.
    #[must_use]
    pub fn checkpoint_every(self, rows: u64) -> Self {
        Self { checkpoint_every: Some(rows), ..self }
    }

    /// Writes what was predicted before each label, in the order of the file. `-` is standard output.
    #[must_use]
    pub fn predictions(self, path: impl Into<PathBuf>) -> Self {
        Self { predictions: Some(path.into()), ..self }
    }

    /// Holds each label back. The errors are those of the predictions as they were made.
    #[must_use]
    pub fn delay(self, delay: Delay) -> Self {
        Self { delay: Some(delay), ..self }
    }

    /// What the predictions say about each row. With an interval, the summary has its coverage.
    #[must_use]
    pub fn answers(self, answers: PredictOptions) -> Self {
        Self { answers, ..self }
    }

    /// Sets `shuffle`, `passes`, `tune`, `predictions` or `delay` from text, or an option of [`PredictOptions::option`].
    pub fn option(self, name: &str, value: &str) -> Result<Self> {
        let whole = || value.parse().map_err(|_| wrong_value(name, "a whole number", value));
        Ok(match name {
            "shuffle" => self.shuffle(whole()?),
            "passes" => self.passes(whole()? as usize),
            "tune" => self.tune(switch(name, value)?),
            "predictions" => self.predictions(value),
            "delay" => self.delay(value.parse()?),
            _ => Self { answers: self.answers.option(name, value)?, ..self },
        })
    }

    pub(super) fn check(&self, settings: &Settings, lag: Option<&Lag>) -> Result<()> {
        let refuse = |cause: &str| Err(Error::usage(cause));
        let (name, is_online) = (settings.algorithm.name(), settings.algorithm.is_online());
        self.answers.check(None)?;
        match lag {
            _ if self.passes == 0 => refuse("--passes must be at least 1"),
            _ if !is_online && (lag.is_some() || self.answers.consults_history()) => refuse(&format!(
                "{name} is fitted to all the rows at once, so its training takes no --delay, --interval or --explain"
            )),
            Some(_) if self.tune => refuse("--tune would see labels before they are due; tune without a delay first"),
            Some(_) if self.passes > 1 => {
                refuse("--passes does not go with late labels, since a later pass knows them all")
            }
            Some(Lag::Time { .. } | Lag::Column { .. }) if self.shuffle.is_some() => {
                refuse("--shuffle does not go with labels that fall due by --time")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_files(&self, source: &Source) -> Result<()> {
        let refuse = |cause: &str| Err(Error::usage(cause));
        let PredictOptions { detail, top, explain, output_format, .. } = self.answers;
        match (self.checkpoint_every, &self.output, &self.predictions) {
            (.., None) if detail != Detail::Label || top.or(explain).is_some() || output_format.is_some() => {
                return refuse("--proba, --scores, --top, --explain and --output-format need --predictions");
            }
            _ if self.passes > 1 && !source.is_rereadable() => {
                return refuse("--passes reads the data again, which a pipe does not allow; give a file");
            }
            (Some(0), ..) => return refuse("--checkpoint-every must be at least 1"),
            (Some(_), None, _) => return refuse("--checkpoint-every needs -o, the file to write"),
            (_, Some(output), _) if output == Path::new("-") => return refuse("-o needs a file for the model, not -"),
            (_, Some(output), Some(predictions)) if files::is_same_file(output, predictions) => {
                return refuse("-o and --predictions name the same file");
            }
            _ => {}
        }
        self.output.iter().chain(&self.predictions).try_for_each(|path| source.check_output(path))
    }
}
