//! Lines and words of raw text.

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
