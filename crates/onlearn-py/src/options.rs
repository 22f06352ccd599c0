//! Keyword arguments, as names and values in text.

use crate::error::Raise;
use onlearn::ReadOptions;
use pyo3::PyResult;

/// A name may come several times.
pub type Options = Vec<(String, String)>;

pub fn read_options<'a>(given: impl IntoIterator<Item = &'a (String, String)>) -> PyResult<ReadOptions> {
    given.into_iter().try_fold(ReadOptions::default(), |all, (name, value)| all.option(name, value)).raise()
}
