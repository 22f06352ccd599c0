//! Strings numbered in order of arrival.

use crate::bytes::StringList;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::hash::BuildHasher;

/// A key of up to this many bytes lies whole in its entry, so finding it touches no other memory.
const SHORT: usize = 12;
const LENGTH_BITS: u32 = 4;

/// Held in flat buffers, so that a copy for the parsing threads is cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary {
    keys: StringList,
    /// Open addressing, at most half full. A library's table could not be told to fetch an entry ahead of its use.
    table: Vec<Entry>,
    hasher: foldhash::fast::RandomState,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    /// The key's first four bytes, if it has so many.
    start: u32,
    /// The others, or their hash if the key is not short.
    rest: u64,
    /// The key's number, above one more than its length, which counts up to one past [`SHORT`]. 0 in a free entry.
    number_and_length: u32,
}

impl Entry {
    #[inline(always)]
    fn of(start: Option<[u8; 4]>, rest: &[u8], hasher: &impl BuildHasher) -> Self {
        let length = (4 * usize::from(start.is_some()) + rest.len()).min(SHORT + 1);
        // Pieces that overlap tell apart all keys of one length, and need no loop.
        let rest = match (rest, rest.first_chunk().zip(rest.last_chunk())) {
            _ if length > SHORT => hasher.hash_one(rest),
            (_, Some((&first, &last))) => {
                u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
            }
            ([], _) => 0,
            _ => u32::from_le_bytes([rest[0], rest[rest.len() / 2], rest[rest.len() - 1], 0]).into(),
        };
        Self { start: start.map_or(0, u32::from_le_bytes), rest, number_and_length: length as u32 + 1 }
    }

    #[inline(always)]
    fn key(&self) -> (u64, u64) {
        (u64::from(self.number_and_length % (1 << LENGTH_BITS)) << 32 | u64::from(self.start), self.rest)
    }

    #[inline(always)]
    fn number(&self) -> usize {
        (self.number_and_length >> LENGTH_BITS) as usize
    }
}

#[inline(always)]
fn split(key: &[u8]) -> (Option<[u8; 4]>, &[u8]) {
    key.split_first_chunk().map_or((None, key), |(&start, rest)| (Some(start), rest))
}

impl Dictionary {
    #[inline]
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    #[inline]
    pub fn key(&self, at: usize) -> &[u8] {
        self.keys.get(at)
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.keys.iter()
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        let (start, rest) = split(key);
        self.look_up(start, rest)
    }

    /// Finds the key that is the four bytes of `start`, lowest first, and then `rest`.
    #[inline(always)]
    pub fn find_parts(&self, start: u32, rest: &[u8]) -> Option<usize> {
        self.look_up(Some(start.to_le_bytes()), rest)
    }

    /// Starts to fetch what [`Self::find_parts`] will need.
    #[inline(always)]
    pub fn prefetch_parts(&self, start: u32, rest: &[u8]) {
        let home = self.home(&Entry::of(Some(start.to_le_bytes()), rest, &self.hasher));
        onlearn_math::simd::prefetch(self.table.as_ptr().wrapping_add(home));
    }

    /// Where the search for an entry starts.
    #[inline(always)]
    fn home(&self, entry: &Entry) -> usize {
        // The product spreads keys that count up, which would otherwise crowd together.
        let spread = self.hasher.hash_one(entry.key()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((u128::from(spread) * self.table.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    fn look_up(&self, start: Option<[u8; 4]>, rest: &[u8]) -> Option<usize> {
        let wanted = Entry::of(start, rest, &self.hasher);
        let mut at = self.home(&wanted);
        loop {
            let entry = self.table.get(at)?;
            if entry.key() == wanted.key() && (4 + rest.len() <= SHORT || self.ends_with(entry, rest)) {
                return Some(entry.number());
            } else if entry.number_and_length == 0 {
                return None;
            }
            at = (at + 1) & (self.table.len() - 1);
        }
    }

    #[inline(never)]
    fn ends_with(&self, entry: &Entry, rest: &[u8]) -> bool {
        split(self.key(entry.number())).1 == rest
    }

    /// The number of `key`, which is added if it is new.
    pub fn intern(&mut self, key: &[u8]) -> usize {
        self.find(key).unwrap_or_else(|| {
            let number = self.len();
            self.keys.push(key);
            if 2 * self.len() > self.table.len() {
                // The earliest keys tend to be the commonest, and placing them first keeps them at their homes.
                self.table = vec![Entry::default(); (2 * self.table.len()).max(4)];
                (0..number).for_each(|earlier| self.place(earlier));
            }
            self.place(number);
            number
        })
    }

    fn place(&mut self, number: usize) {
        let (start, rest) = split(self.key(number));
        let mut entry = Entry::of(start, rest, &self.hasher);
        entry.number_and_length |= u32::try_from(number << LENGTH_BITS).expect("so many keys fit no memory limit");
        let mut at = self.home(&entry);
        while self.table[at].number_and_length != 0 {
            at = (at + 1) & (self.table.len() - 1);
        }
        self.table[at] = entry;
    }

    pub fn clear(&mut self) {
        if self.len() > 0 {
            self.table.fill(Entry::default());
        }
        self.keys.clear();
    }

    pub fn memory(&self) -> usize {
        self.keys.memory() + size_of_val(&self.table[..])
    }
}

impl PartialEq for Dictionary {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

impl Serialize for Dictionary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.keys.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Dictionary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut dictionary = Self::default();
        for (at, key) in StringList::deserialize(deserializer)?.iter().enumerate() {
            if dictionary.intern(key) != at {
                return Err(de::Error::custom("a name is repeated"));
            }
        }
        Ok(dictionary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_one_byte_or_in_length_are_told_apart() {
        let mut keys = Vec::new();
        for length in 0..20 {
            keys.push(vec![0; length]);
            keys.extend((0..length).map(|at| (0..length).map(|place| u8::from(place == at)).collect()));
        }
        let mut dictionary = Dictionary::default();
        assert!(
            keys.iter().enumerate().all(|(at, key)| dictionary.find(key).is_none() && dictionary.intern(key) == at)
        );
        assert!(keys.iter().enumerate().all(|(at, key)| dictionary.find(key) == Some(at)));
        assert_eq!(dictionary.find_parts(1, &[0; 11]), dictionary.find(&[&[1][..], &[0; 14]].concat()));
    }
}
