//! The words of `words::split` with their hashes, found 64 bytes at a time.

use super::tokens::marks;
use super::words;

const BLOCK: usize = 64;
/// A shorter word is hashed without a branch on its length, which could not be guessed.
const WINDOW: usize = 16;

#[derive(Default)]
pub(crate) struct WordScanner {
    /// The text in lower case as far as it is ASCII, with spaces after it.
    lowered: Vec<u8>,
    /// Where each run between ASCII gaps starts, and where it ends.
    edges: Vec<u32>,
    odd_words: Vec<u8>,
    /// For each word its hash, and its place in `lowered`, to whose end the odd words are moved.
    words: Vec<(u32, u32, u32)>,
}

/// Only the full splitter knows what to make of such a byte.
#[inline(always)]
fn is_odd(byte: u8) -> bool {
    (byte == b'$') | !byte.is_ascii()
}

impl WordScanner {
    /// Each word's hash under `seed`, and the word.
    #[inline]
    pub fn words(&mut self, text: &str, seed: u32) -> impl Iterator<Item = (u32, &[u8])> {
        self.scan(text.as_bytes(), seed);
        self.words.iter().map(|&(hash, start, end)| (hash, &self.lowered[start as usize..end as usize]))
    }

    fn scan(&mut self, text: &[u8], seed: u32) {
        let has_odd_bytes = self.find_edges(text);
        let Self { lowered, edges, odd_words, words } = self;
        words.clear();
        for &[start, end] in edges.as_chunks().0 {
            let run = &lowered[start as usize..end as usize];
            let is_long_number = (run.len() >= words::LONG_NUMBER) & run[0].is_ascii_digit();
            if run.len() >= WINDOW || is_long_number || has_odd_bytes && run.iter().copied().any(is_odd) {
                words::split(&crate::bytes::decode::text(run), |word| {
                    let start = lowered.len() + odd_words.len();
                    odd_words.extend_from_slice(word.as_bytes());
                    words.push((words::hash(word.as_bytes(), seed), start as u32, (start + word.len()) as u32));
                });
            } else {
                let window = lowered[start as usize..].first_chunk().expect("spaces follow the text");
                words.push((hash_short(window, run.len(), seed), start, end));
            }
        }
        lowered.append(odd_words);
    }

    /// Returns whether the text has odd bytes.
    fn find_edges(&mut self, text: &[u8]) -> bool {
        self.lowered.clear();
        self.lowered.extend_from_slice(text);
        self.lowered.extend_from_slice(&[b' '; BLOCK + WINDOW]);
        self.edges.clear();
        let (mut odd, mut after_letter) = ([false; BLOCK], 0);
        let blocks = self.lowered.as_chunks_mut::<BLOCK>().0.iter_mut().take(text.len() / BLOCK + 1);
        for (block, first) in blocks.zip((0..).step_by(BLOCK)) {
            block.make_ascii_lowercase();
            odd.iter_mut().zip(&*block).for_each(|(odd, &byte)| *odd |= is_odd(byte));
            let letters =
                marks(block, |byte| (byte.wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | is_odd(byte));
            let mut edges = letters ^ (letters << 1 | after_letter);
            after_letter = letters >> 63;
            self.edges.extend((0..edges.count_ones()).map(|_| {
                let edge = first + edges.trailing_zeros();
                edges &= edges - 1;
                edge
            }));
        }
        odd != [false; BLOCK]
    }
}

/// `words::hash` of the first `length` bytes, which are fewer than the window's.
#[inline(always)]
fn hash_short(window: &[u8; WINDOW], length: usize, seed: u32) -> u32 {
    static KEPT: [[u8; WINDOW]; 2] = [[u8::MAX; WINDOW], [0; WINDOW]];
    let kept = KEPT.as_flattened()[WINDOW - length..].first_chunk().expect("the length is within the window");
    let (bytes, mut hash) = (u128::from_le_bytes(*window) & u128::from_le_bytes(*kept), seed);
    for group in 0..WINDOW / 4 {
        // A group of zeros changes nothing, and only a whole group is stirred in.
        hash ^= ((bytes >> (32 * group)) as u32).wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        let stirred = hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
        hash = std::hint::select_unpredictable(group < length % WINDOW / 4, stirred, hash);
    }
    hash ^= length as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_words_and_hashes_are_those_of_the_plain_splitter(
            text in "([a-zA-Z]{1,18}|[0-9]{1,7}|[\\x00-\\x7f]| | |[É’$Σ東🙂\u{ad}]){0,60}",
            seed: u32,
        ) {
            let mut expected = Vec::new();
            words::split(&text, |word| expected.push((words::hash(word.as_bytes(), seed), word.as_bytes().to_vec())));
            let mut scanner = WordScanner::default();
            prop_assert!(scanner.words(&text, seed).map(|(hash, word)| (hash, word.to_vec())).eq(expected));
        }
    }
}
