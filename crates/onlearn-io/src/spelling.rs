//! How people spell missing cells and numbers.

/// Whether a cell stands for no value. `further` are the user's own spellings.
#[inline]
pub(crate) fn is_missing(cell: &[u8], further: &[String]) -> bool {
    let any_case = |word: &[u8]| cell.eq_ignore_ascii_case(word);
    let usual = match cell {
        b"" | b"?" | b"NA" | b"#N/A" | b"<NA>" | b"NaT" | b"\\N" => true,
        [b'n' | b'N', ..] => any_case(b"nan") || any_case(b"null") || any_case(b"n/a"),
        _ => false,
    };
    usual || further.iter().any(|word| word.as_bytes() == cell)
}
