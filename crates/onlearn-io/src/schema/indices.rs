//! The features of the categories, by their numbers.

use serde::{Deserialize, Serialize, Serializer};
use std::ops::Deref;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Vec<u32>")]
pub(super) struct CategoryIndices {
    all: Vec<u32>,
    /// The number from which they count up by one, and its feature. That spares most lookups a read of `all`, which is
    /// seldom in the cache.
    last_run: (usize, u32),
}

impl CategoryIndices {
    pub fn push(&mut self, index: u32) {
        if self.all.last().and_then(|last| last.checked_add(1)) != Some(index) {
            self.last_run = (self.all.len(), index);
        }
        self.all.push(index);
    }

    #[inline(always)]
    pub fn of(&self, number: usize) -> u32 {
        let (first, index) = self.last_run;
        if number >= first { index + (number - first) as u32 } else { self.all[number] }
    }
}

impl Deref for CategoryIndices {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.all
    }
}

impl From<Vec<u32>> for CategoryIndices {
    fn from(all: Vec<u32>) -> Self {
        let mut indices = Self::default();
        all.into_iter().for_each(|index| indices.push(index));
        indices
    }
}

impl Serialize for CategoryIndices {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.all.serialize(serializer)
    }
}
