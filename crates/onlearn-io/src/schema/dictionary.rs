//! Strings numbered in order of arrival.

use crate::bytes::StringList;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::hash::{BuildHasher, Hasher};

/// Held in three flat buffers, so that a copy for the parsing threads is cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary {
    keys: StringList,
    table: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

#[inline]
fn hash(hasher: &impl BuildHasher, key: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    state.write(key);
    state.finish()
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    #[inline]
    pub fn key(&self, at: usize) -> &[u8] {
        self.keys.get(at)
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|at| self.key(at))
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        self.table.find(hash(&self.hasher, key), |&at| self.key(at as usize) == key).map(|&at| at as usize)
    }

    /// The number of `key`, which is added if it is new.
    pub fn intern(&mut self, key: &[u8]) -> usize {
        self.find(key).unwrap_or_else(|| {
            let Self { keys, table, hasher } = self;
            table.insert_unique(hash(hasher, key), keys.len() as u32, |&at| hash(hasher, keys.get(at as usize)));
            keys.push(key);
            keys.len() - 1
        })
    }

    pub fn memory(&self) -> usize {
        self.keys.memory() + 5 * self.table.capacity()
    }
}

impl PartialEq for Dictionary {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

impl Serialize for Dictionary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.keys())
    }
}

impl<'de> Deserialize<'de> for Dictionary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut dictionary = Self::default();
        for (at, key) in Vec::<Vec<u8>>::deserialize(deserializer)?.iter().enumerate() {
            if dictionary.intern(key) != at {
                return Err(de::Error::custom("a name is repeated"));
            }
        }
        Ok(dictionary)
    }
}
