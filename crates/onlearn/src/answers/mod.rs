//! All that is said about a row, and the files that it is written to.

mod answer;
mod columns;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod writer;

pub use answer::Answer;
pub use options::{OutputFormat, PredictOptions};

pub(crate) use answer::Answerer;
pub(crate) use writer::Writer;
