//! The user's own columns behind the features, for explaining a prediction and for noticing drift.
//!
//! A source is a column's position in the schema or, in data without columns, a feature's index.

use super::{Kind, Schema};
use crate::values::words;
use onlearn_core::ColumnKind;

impl Schema {
    /// `None` for a hashed feature that cannot be traced.
    pub fn source_of(&self, index: u32) -> Option<u32> {
        let features = &self.features;
        if !features.has_columns() {
            return Some(index);
        }
        if let Ok(at) = features.category_indices.binary_search(&index) {
            return Some(features.category_at(at).0 as u32);
        }
        let bucket = features.hash_start.and_then(|start| index.checked_sub(start));
        if bucket.is_none_or(|bucket| bucket >> features.bits() != 0) {
            return self.scalar_column(index).map(|at| at as u32);
        }
        // A bucket is named `column:word`. One without a name can only be traced if a single column is hashed.
        let name = features.bucket_name(index);
        let may_be = |&at: &usize| match (features.columns[at].kind, name) {
            (Kind::Text, Some(name)) => name.strip_prefix(features.names.key(at)).is_some_and(|word| word.starts_with(b":")),
            (Kind::Text, None) => true,
            (Kind::Nominal, None) => !features.has_room_for_category(at),
            _ => false,
        };
        let mut columns = (0..features.columns.len()).filter(may_be);
        columns.next().filter(|_| name.is_some() || columns.next().is_none()).map(|at| at as u32)
    }

    pub fn source_name(&self, source: u32) -> String {
        match self.features.has_columns() {
            true if self.has_names() => self.features.name(source as usize),
            true => format!("column {}", self.features.name(source as usize)),
            false => self.feature_name(source),
        }
    }

    /// Every source, unless there are more than `most`.
    pub fn sources(&self, most: usize) -> Option<Vec<u32>> {
        let columns = &self.features.columns;
        match self.features.has_columns() {
            true => Some((0..).zip(columns).filter(|(_, column)| column.kind.is_feature()).map(|(at, _)| at).collect::<Vec<_>>())
                .filter(|sources| sources.len() <= most),
            false => (self.features() <= most).then(|| (self.first_index()..).take(self.features()).collect()),
        }
    }

    pub fn source_kind(&self, source: u32) -> ColumnKind {
        match self.features.columns.get(source as usize).map(|column| column.kind) {
            Some(Kind::Date(_)) => ColumnKind::Time,
            Some(Kind::Nominal) => ColumnKind::Category,
            Some(Kind::Text) => ColumnKind::Text,
            _ => ColumnKind::Number,
        }
    }

    /// Each column of categories that still knows all of its values by name, with their number.
    pub fn category_counts(&self) -> impl Iterator<Item = (u32, u32)> {
        let features = &self.features;
        let is_named = |&at: &usize| features.columns[at].kind == Kind::Nominal && features.has_room_for_category(at);
        (0..features.columns.len()).filter(is_named).map(|at| (at as u32, features.columns[at].categories))
    }

    /// The words of a cell of the text column `source`, each with its feature.
    pub fn words_of(&self, source: u32, text: &str) -> Vec<(String, u32)> {
        let (seed, mut found) = (self.features.columns[source as usize].seed, Vec::new());
        words::split(text, |word| {
            found.extend(self.features.bucket(words::hash(word.as_bytes(), seed)).map(|index| (word.to_owned(), index)));
        });
        found
    }
}
