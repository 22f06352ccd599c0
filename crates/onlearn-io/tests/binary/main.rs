//! Compression, encodings, dates, the binary formats and conversion.

mod dates;
mod decode;
