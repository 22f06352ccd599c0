//! The text formats.

pub(crate) mod arff;
pub(crate) mod csv;
pub(crate) mod detect;
pub(crate) mod dialect;
pub(crate) mod indices;
pub(crate) mod jsonl;
pub(crate) mod libsvm;
pub(crate) mod vw;

use crate::number;
use onlearn_core::text::quoted;
use onlearn_core::{Error, Result};

/// In one row of a table. Each cell takes more memory than its text.
const MOST_COLUMNS: usize = 1 << 20;

/// The position of the line feed that ends the line at `from`.
#[inline]
pub(crate) fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |offset| from + offset)
}

/// The runs between blanks.
#[inline]
pub(crate) fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty())
}

fn parse_weight(text: &[u8]) -> Result<f64> {
    let weight = number::parse_usable(text, "weight")?;
    if weight < 0.0 { Err(Error::data(format!("the weight {} is negative", quoted(text)))) } else { Ok(weight) }
}
