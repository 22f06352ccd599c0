//! The errors of the parquet library, in the project's words.

use onlearn_core::Error;
use onlearn_core::text::printable;
use parquet::errors::ParquetError;

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::data(format!("the Parquet file is damaged ({}); copy or save it again", printable(&cause.to_string())))
}

/// The project's own errors come back from the library as they went in.
pub(super) fn explained(error: ParquetError) -> Error {
    match error {
        ParquetError::External(inner) => inner.downcast::<Error>().map_or_else(damaged, |ours| *ours),
        ParquetError::NYI(what) => Error::data(format!("the Parquet file cannot be read: {}", printable(&what))),
        ParquetError::General(cause) => damaged(cause),
        other => damaged(other),
    }
}
