//! The word splitter and the hash. Models depend on both, so neither may ever change.

/// A longer word is cut to this many bytes.
const LONGEST_WORD: usize = 64;
/// A run of this many digits rarely comes twice, so its length is a word as well.
pub(super) const LONG_NUMBER: usize = 5;
const NUMBER_SHAPE: &str = "####################";

/// 32-bit MurmurHash3 (x86). To hash a name within a column or namespace, pass that one's hash as `seed`.
#[inline]
pub fn hash(bytes: &[u8], seed: u32) -> u32 {
    murmur3::murmur3_32_of_slice(bytes, seed)
}

/// The hash of a 64-bit feature index: that of its eight bytes, lowest first.
#[inline]
pub fn hash_index(index: u64) -> u32 {
    hash(&index.to_le_bytes(), 0)
}

/// Calls `each` with the words of `text`, in order and in lower case.
///
/// A word is a run of letters and digits. A currency sign, an emoji, a Han character or a kana is a word by itself.
/// A number of five digits or more is followed by its shape, one `#` a digit.
pub fn split(text: &str, mut each: impl FnMut(&str)) {
    let mut word = Word { bytes: [0; LONGEST_WORD], len: 0, full: false };
    for character in text.chars() {
        match role(character) {
            Role::Letter if character.is_ascii() => word.push(character.to_ascii_lowercase()),
            // Upper case has one sigma and lower case two.
            Role::Letter if character == 'ς' => word.push('σ'),
            Role::Letter => character.to_lowercase().for_each(|lower| word.push(lower)),
            Role::Silent => {}
            Role::Gap => word.end(&mut each),
            Role::Alone => {
                word.end(&mut each);
                each(character.encode_utf8(&mut [0; 4]));
            }
        }
    }
    word.end(&mut each);
}

enum Role {
    Letter,
    Alone,
    Gap,
    Silent,
}

/// By fixed ranges and not by Unicode properties, which change between versions and leave out combining marks.
#[inline(always)]
fn role(character: char) -> Role {
    match u32::from(character) {
        0x30..=0x39 | 0x41..=0x5a | 0x61..=0x7a => Role::Letter,
        // Currency signs.
        0x24 | 0xa2..=0xa5 | 0x20a0..=0x20cf => Role::Alone,
        // The soft hyphen, joiners, direction marks and variation selectors.
        0xad | 0x200c..=0x200f | 0x2060 | 0xfe00..=0xfe0f | 0xfeff => Role::Silent,
        // Symbols and emoji.
        0x2600..=0x27bf | 0x1_f000..=0x1_faff => Role::Alone,
        // Kana and Han, which are written without spaces.
        0x3040..=0x30ff | 0x3400..=0x9fff | 0xf900..=0xfaff | 0x2_0000..=0x3_ffff => Role::Alone,
        // Latin, general and CJK punctuation and signs.
        0..=0xbf | 0xd7 | 0xf7 | 0x2000..=0x2bff | 0x2e00..=0x2e7f | 0x3000..=0x303f | 0xfe10..=0xfe6f => Role::Gap,
        0xff00..=0xff0f | 0xff1a..=0xff20 | 0xff3b..=0xff40 | 0xff5b..=0xff65 | 0xfff0..=0xffff => Role::Gap,
        // Greek, Armenian, Arabic, Devanagari and Ethiopic punctuation.
        0x37e | 0x387 | 0x589 | 0x60c | 0x61b | 0x61f | 0x6d4 | 0x964 | 0x965 | 0x1361..=0x1368 => Role::Gap,
        _ => Role::Letter,
    }
}

struct Word {
    bytes: [u8; LONGEST_WORD],
    len: usize,
    full: bool,
}

impl Word {
    #[inline]
    fn push(&mut self, character: char) {
        self.full |= self.len + character.len_utf8() > LONGEST_WORD;
        if !self.full {
            self.len += character.encode_utf8(&mut self.bytes[self.len..]).len();
        }
    }

    #[inline]
    fn end(&mut self, each: &mut impl FnMut(&str)) {
        let bytes = &self.bytes[..self.len];
        if !bytes.is_empty() {
            each(std::str::from_utf8(bytes).expect("only whole characters are pushed"));
        }
        if bytes.len() >= LONG_NUMBER && bytes.iter().all(u8::is_ascii_digit) {
            each(&NUMBER_SHAPE[..bytes.len().min(NUMBER_SHAPE.len())]);
        }
        (self.len, self.full) = (0, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> String {
        let mut words = Vec::new();
        split(text, |word| words.push(word.to_owned()));
        words.join("|")
    }

    #[test]
    fn the_splitter_is_pinned() {
        assert_eq!(words("  Don't STOP_me-now, 2day!"), "don|t|stop|me|now|2day");
        assert_eq!(words("£1.50 or $2: 0123456"), "£|1|50|or|$|2|0123456|#######");
        assert_eq!(words("ÉTÉ—Straße «ΟΔΟΣ» οδος"), "été|straße|οδοσ|οδοσ");
        assert_eq!(words("co\u{ad}op cafe\u{301} नमस्ते।ok"), "coop|cafe\u{301}|नमस्ते|ok");
        assert_eq!(words("東京へ。go❤\u{fe0f}🙂"), "東|京|へ|go|❤|🙂");
        assert_eq!(words("... \t"), "");
    }

    #[test]
    fn a_long_word_is_cut_between_characters() {
        assert_eq!(words(&format!("a{}b c", "é".repeat(40))), format!("a{}|c", "é".repeat(31)));
    }

    /// The values are scikit-learn's `murmurhash3_32`.
    #[test]
    fn the_hash_is_pinned() {
        assert_eq!(hash(b"", 0), 0);
        assert_eq!(hash(b"", 1), 0x514e_28b7);
        assert_eq!(hash(b"hello", 0), 0x248b_fa47);
        assert_eq!(hash("été".as_bytes(), hash(b"text", 0)), 0x94cc_bc25);
        assert_eq!(hash_index(1), 0x5307_5d44);
        assert_eq!(hash_index(u64::MAX), 0x6275_64e8);
    }
}
