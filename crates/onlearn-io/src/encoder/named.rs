//! A row of features that each have a name within a namespace.

use super::block::Entries;
use super::products::{Factors, Ngrams};
use super::vocabulary::{RowResult, Vocabulary};
use crate::bytes::decode;
use crate::schema::{Features, Kind};
use crate::values::words;
use onlearn_core::Batch;

/// The open row, and scratch space.
#[derive(Default)]
pub(super) struct NamedRow {
    pub entries: Entries,
    /// Whether written indices leave none free for names.
    hashes_names: bool,
    key: Vec<u8>,
    ngrams: Ngrams,
    factors: Factors,
    /// The hash of the open namespace, where products need it.
    seed: u32,
}

/// Writes `namespace^name` in UTF-8.
pub(super) fn full_name(space: &[u8], name: &[u8], full: &mut Vec<u8>) {
    full.clear();
    if !space.is_empty() {
        full.extend_from_slice(space);
        full.push(b'^');
    }
    full.extend_from_slice(name);
    if !full.is_ascii() {
        *full = decode::text(full).into_owned().into_bytes();
    }
}

impl NamedRow {
    pub fn new(hashes_names: bool) -> Self {
        Self { hashes_names, ..Self::default() }
    }

    pub fn start(&mut self) {
        self.entries.clear();
        self.factors.clear();
    }

    #[inline]
    pub fn open_namespace(&mut self, space: &[u8], features: &Features) {
        if features.ngrams > 1 || !features.crosses.is_empty() {
            self.seed = words::hash(decode::text(space).as_bytes(), 0);
            self.ngrams.clear();
        }
    }

    /// Adds a feature of the open namespace.
    #[inline]
    pub fn push(&mut self, space: &[u8], name: &[u8], value: f64, vocabulary: &mut Vocabulary<'_>) -> RowResult {
        full_name(space, name, &mut self.key);
        if let Some(index) = feature(&self.key, self.hashes_names, vocabulary)? {
            self.factors.note(self.seed, vocabulary.features(), || (words::hash(&self.key, 0), index, value));
            self.entries.push(index, value);
        }
        if vocabulary.features().ngrams > 1 {
            let prefix = |_: &Features| if space.is_empty() { Vec::new() } else { [space, b"^"].concat() };
            self.ngrams.push(decode::text(name).as_bytes(), self.seed, prefix, vocabulary, &mut self.entries)?;
        }
        Ok(())
    }

    /// Moves the row to `batch`.
    pub fn finish(&mut self, vocabulary: &mut Vocabulary<'_>, batch: &mut Batch) -> RowResult {
        self.factors.multiply(vocabulary, &mut self.entries)?;
        Ok(self.entries.flush(batch)?)
    }
}

/// Each name gets the next index, until there are too many and the rest are hashed.
#[inline]
fn feature(name: &[u8], is_hashed: bool, vocabulary: &mut Vocabulary<'_>) -> RowResult<Option<u32>> {
    let features = vocabulary.features();
    if let Some(column) = features.names.find(name).map(|at| features.columns[at]) {
        return Ok(column.kind.is_scalar().then_some(column.index));
    }
    if is_hashed || features.hash_bits.is_some() {
        return vocabulary.named_bucket(words::hash(name, 0), |_| name.to_vec());
    }
    if !features.has_room_for_column(name) {
        return vocabulary.bucket(words::hash(name, 0));
    }
    let Some(features) = vocabulary.grow()? else { return Ok(None) };
    let column = features.add_column(name, Kind::Number, false)?;
    Ok(Some(features.columns[column].index))
}
