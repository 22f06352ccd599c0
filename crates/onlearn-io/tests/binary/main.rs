//! Compression, encodings, dates, the binary formats and conversion.

mod cache;
mod convert;
mod dates;
mod decode;
mod mat;
#[cfg(feature = "parquet")]
mod parquet;
mod support;
