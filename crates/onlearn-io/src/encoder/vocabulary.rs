//! Turns names into features, on any thread.
//!
//! New categories and names must get their indices in the order of the rows. So a parsing thread works on a snapshot
//! of the features, and gives a chunk up when it meets something new; that chunk is parsed again in its turn.

use crate::schema::Features;
use crate::values::words;
use onlearn_core::Error;

/// A thread's hold on the schema's features.
pub(crate) enum Vocabulary<'a> {
    /// What is unseen adds nothing.
    Frozen(&'a Features),
    Snapshot(&'a Features),
    Growing(&'a mut Features),
}

/// Why a row was not finished.
pub(crate) enum RowError {
    /// It holds something that the snapshot lacks.
    Stale,
    Bad(Error),
}

impl From<Error> for RowError {
    fn from(error: Error) -> Self {
        Self::Bad(error)
    }
}

pub(crate) type RowResult<T = ()> = Result<T, RowError>;

impl Vocabulary<'_> {
    #[inline]
    pub fn features(&self) -> &Features {
        match self {
            Self::Frozen(features) | Self::Snapshot(features) => features,
            Self::Growing(features) => features,
        }
    }

    /// The features to add to; `None` if they are frozen.
    pub fn grow(&mut self) -> RowResult<Option<&mut Features>> {
        match self {
            Self::Frozen(_) => Ok(None),
            Self::Snapshot(_) => Err(RowError::Stale),
            Self::Growing(features) => Ok(Some(features)),
        }
    }

    /// The feature of `value` in a nominal column. `key` is scratch space.
    #[inline]
    pub fn category(&mut self, column: usize, value: &[u8], key: &mut Vec<u8>) -> RowResult<Option<u32>> {
        let features = self.features();
        if let Some(index) = features.category(column, value, key) {
            return Ok(Some(index));
        }
        if !features.has_room_for_category(column) {
            return self.bucket(words::hash(value, features.columns[column].seed));
        }
        Ok(self.grow()?.map(|features| features.add_category(column, value, key)).transpose()?)
    }

    /// The feature of a hash.
    #[inline]
    pub fn bucket(&mut self, hash: u32) -> RowResult<Option<u32>> {
        if self.features().bucket(hash).is_none()
            && let Some(features) = self.grow()?
        {
            features.reserve_hashes()?;
        }
        Ok(self.features().bucket(hash))
    }

    /// The feature of a hash, which takes `name` if it is the first there and there is room.
    #[inline]
    pub fn named_bucket(&mut self, hash: u32, name: impl FnOnce(&Features) -> Vec<u8>) -> RowResult<Option<u32>> {
        self.bucket(hash)?.map(|bucket| self.named(bucket, name)).transpose()
    }

    /// The same for a run of words.
    #[inline]
    pub fn run_bucket(&mut self, hash: u32, name: impl FnOnce(&Features) -> Vec<u8>) -> RowResult<Option<u32>> {
        self.bucket(hash)?.map(|bucket| self.named(bucket + 1, name)).transpose()
    }

    #[inline]
    fn named(&mut self, bucket: u32, name: impl FnOnce(&Features) -> Vec<u8>) -> RowResult<u32> {
        if !matches!(self, Self::Frozen(_))
            && self.features().wants_name(bucket)
            && let Some(features) = self.grow()?
        {
            let name = name(features);
            features.name_bucket(bucket, &name);
        }
        Ok(bucket)
    }
}
