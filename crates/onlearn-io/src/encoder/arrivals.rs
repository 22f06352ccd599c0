//! The categories and names that a parsing thread met and its snapshot lacks.
//!
//! The thread gives each a stand-in for its index. When the chunk's turn comes they are numbered in the order of the
//! rows, so the indices do not depend on the threads.

use crate::bytes::StringList;
use crate::schema::Dictionary;
use onlearn_core::Batch;

/// Stand-ins count from here, above every index, so they end their rows.
const FIRST_STAND_IN: u32 = 1 << 28;
/// Moving takes the square of their number.
const MOST_MOVED: usize = 1024;
/// In place of a column, for the name of a feature that is a column itself.
const NO_COLUMN: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Arrivals {
    /// Each is a column and a value.
    keys: Dictionary,
    /// Hashed features that had no name, and the first name that fell on each.
    buckets: Dictionary,
    bucket_names: StringList,
    key: Vec<u8>,
}

impl Arrivals {
    pub fn clear(&mut self) {
        self.keys.clear();
        self.buckets.clear();
        self.bucket_names.clear();
    }

    pub fn len(&self) -> usize {
        self.keys.len() + self.buckets.len()
    }

    pub(super) fn stand_in(&mut self, column: Option<usize>, value: &[u8]) -> u32 {
        self.key.clear();
        self.key.extend(column.map_or(NO_COLUMN, |column| column as u32).to_le_bytes());
        self.key.extend_from_slice(value);
        FIRST_STAND_IN + self.keys.intern(&self.key) as u32
    }

    pub(super) fn name_bucket(&mut self, bucket: u32, name: impl FnOnce() -> Vec<u8>) {
        if self.buckets.intern(&bucket.to_le_bytes()) == self.bucket_names.len() {
            self.bucket_names.push(&name());
        }
    }

    /// What each stand-in is for.
    pub(super) fn values(&self) -> impl Iterator<Item = (Option<usize>, &[u8])> {
        let column = |bytes: &[u8; 4]| Some(u32::from_le_bytes(*bytes)).filter(|&column| column != NO_COLUMN);
        let parts = self.keys.keys().filter_map(<[u8]>::split_first_chunk);
        parts.map(move |(start, value)| (column(start).map(|column| column as usize), value))
    }

    pub(super) fn named_buckets(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.buckets.keys().filter_map(|key| key.try_into().ok()).map(u32::from_le_bytes).zip(self.bucket_names.iter())
    }
}

/// Puts `numbered[n]` for the nth stand-in, and moves it to its place in its row. False if a row then has a repeat,
/// or has too many to move.
pub(super) fn replace_stand_ins(batch: &mut Batch, numbered: &[u32]) -> bool {
    let mut start = 0;
    for &end in &batch.ends {
        let (indices, values) = (&mut batch.indices[start..end], &mut batch.values[start..end]);
        let stand_ins = indices.iter().rev().take_while(|&&index| index >= FIRST_STAND_IN).count();
        if stand_ins > MOST_MOVED {
            return false;
        }
        for mut at in indices.len() - stand_ins..indices.len() {
            indices[at] = numbered[(indices[at] - FIRST_STAND_IN) as usize];
            while at > 0 && indices[at - 1] > indices[at] {
                indices.swap(at - 1, at);
                values.swap(at - 1, at);
                at -= 1;
            }
            if at > 0 && indices[at - 1] == indices[at] {
                return false;
            }
        }
        start = end;
    }
    true
}
