//! Strings numbered in order of arrival.

use crate::bytes::StringList;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::hash::BuildHasher;

/// A key of up to this many bytes lies whole in its entry, so finding it touches no other memory.
const SHORT: usize = 12;
const LENGTH_BITS: u32 = 4;

/// Held in three flat buffers, so that a copy for the parsing threads is cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary {
    keys: StringList,
    table: HashTable<Entry>,
    hasher: foldhash::fast::RandomState,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// The key's first four bytes, if it has so many.
    start: u32,
    /// The others, or their hash if the key is not short.
    rest: u64,
    /// The key's number, above its length. Any length past [`SHORT`] is one more than that.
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
        Self { start: start.map_or(0, u32::from_le_bytes), rest, number_and_length: length as u32 }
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

    #[inline(always)]
    fn look_up(&self, start: Option<[u8; 4]>, rest: &[u8]) -> Option<usize> {
        let key = Entry::of(start, rest, &self.hasher).key();
        let is_it = |entry: &Entry| entry.key() == key && (4 + rest.len() <= SHORT || self.ends_with(entry, rest));
        self.table.find(self.hasher.hash_one(key), is_it).map(Entry::number)
    }

    #[inline(never)]
    fn ends_with(&self, entry: &Entry, rest: &[u8]) -> bool {
        split(self.key(entry.number())).1 == rest
    }

    /// The number of `key`, which is added if it is new.
    pub fn intern(&mut self, key: &[u8]) -> usize {
        self.find(key).unwrap_or_else(|| {
            let (Self { keys, table, hasher }, (start, rest)) = (self, split(key));
            let mut entry = Entry::of(start, rest, hasher);
            entry.number_and_length |=
                u32::try_from(keys.len() << LENGTH_BITS).expect("so many keys fit no memory limit");
            table.insert_unique(hasher.hash_one(entry.key()), entry, |entry| hasher.hash_one(entry.key()));
            keys.push(key);
            keys.len() - 1
        })
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.table.clear();
    }

    pub fn memory(&self) -> usize {
        self.keys.memory() + self.table.allocation_size()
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
