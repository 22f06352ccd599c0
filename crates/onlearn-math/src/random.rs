//! Seeded randomness that means the same on every platform and in every release.
//!
//! Only ChaCha8's words come from a library. The ways of turning them into numbers are here, so they cannot change.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng};
use serde::{Deserialize, Serialize};

/// A generator whose state can be saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Position", into = "Position")]
pub struct Rng {
    seed: u64,
    words: ChaCha8Rng,
}

#[derive(Serialize, Deserialize)]
struct Position {
    seed: u64,
    stream: u64,
    word: u128,
}

impl Rng {
    /// The key is `seed` in little-endian order, then zeros. Streams of one seed are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut words = ChaCha8Rng::from_seed(key);
        words.set_stream(stream);
        Self { seed, words }
    }

    pub fn next_u64(&mut self) -> u64 {
        self.words.next_u64()
    }

    /// Uniform in [0, 1), from the top 53 bits.
    pub fn uniform(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..bound`, by a widening product. Its bias is under `bound / 2^64`.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Standard normal, by the cosine half of Box and Muller's method.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.uniform())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    /// `0..len` after a Fisher-Yates shuffle from the last place down.
    pub fn permutation(&mut self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        for last in (1..len).rev() {
            order.swap(last, self.below(last + 1));
        }
        order
    }
}

impl From<Position> for Rng {
    fn from(position: Position) -> Self {
        let mut rng = Self::new(position.seed, position.stream);
        rng.words.set_word_pos(position.word);
        rng
    }
}

impl From<Rng> for Position {
    fn from(rng: Rng) -> Self {
        Self { seed: rng.seed, stream: rng.words.get_stream(), word: rng.words.get_word_pos() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_zero_key_gives_the_published_chacha8_stream() {
        assert_eq!(Rng::new(0, 0).next_u64().to_le_bytes(), [0x3e, 0x00, 0xef, 0x2f, 0x89, 0x5f, 0x40, 0xd6]);
    }

    #[test]
    fn draws_are_pinned() {
        let mut rng = Rng::new(7, 3);
        assert_eq!(
            (rng.permutation(8), rng.uniform(), rng.normal()),
            (vec![2, 6, 1, 7, 0, 4, 3, 5], 0.04326734027431889, 0.23316784494584852)
        );
    }

    #[test]
    fn a_saved_position_continues_the_stream() {
        let mut rng = Rng::new(5, 2);
        rng.permutation(100);
        assert_eq!(Rng::from(Position::from(rng.clone())).next_u64(), rng.next_u64());
    }
}
