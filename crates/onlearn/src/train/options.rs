//! How a training run goes over its data, and what it writes.

use crate::{Source, files};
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
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self { shuffle: None, passes: 1, tune: false, output: None, checkpoint_every: None, predictions: None }
    }
}

impl TrainOptions {
    /// Loads the data whole and learns it in a random order.
    #[must_use]
    pub fn shuffle(self, seed: u64) -> Self {
        Self { shuffle: Some(seed), ..self }
    }

    /// Goes over the data several times. The errors and predictions are those of the first pass, the only honest one.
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

    pub(super) fn check(&self, source: &Source) -> Result<()> {
        let refuse = |cause: &str| Err(Error::usage(cause));
        match (self.checkpoint_every, &self.output, &self.predictions) {
            _ if self.passes == 0 => return refuse("--passes must be at least 1"),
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
