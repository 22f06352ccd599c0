//! Converting a file so that it matches another.

use crate::Source;
use std::path::PathBuf;

impl Source {
    /// Has [`Source::convert`] give each feature and class the number in LIBSVM text that it gets from the data at `path`.
    #[must_use]
    pub fn like(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.like = Some(path.into());
        self
    }
}
