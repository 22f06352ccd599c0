//! Notices data whose indices count from 0 where the model's count from 1, or the reverse. Every feature is then off by one.

use crate::schema::{Origin, Schema};
use onlearn_core::Rows;

const WAY_OUT: &str = "if so, every feature is off by one, so write both with the same first index";

pub(super) struct IndexBase {
    model_uses_zero: bool,
    model_highest: u32,
    uses_zero: bool,
    highest: u32,
}

impl IndexBase {
    /// `None` unless the model's features are written indices. A model of columns refuses such data.
    pub fn of(schema: &Schema) -> Option<Self> {
        let is_written = matches!(schema.features.origin, Origin::Indices { .. })
            && schema.is_positional()
            && schema.features.hash_bits.is_none();
        let (model_uses_zero, model_highest) = (schema.uses_index_zero(), schema.width() as u32);
        is_written.then_some(Self { model_uses_zero, model_highest, uses_zero: false, highest: 0 })
    }

    /// The first of all rows to use index 0, where the model does not, with a warning.
    pub fn observe(&mut self, rows: Rows<'_>) -> Option<(usize, String)> {
        self.highest = self.highest.max(rows.dimension().saturating_sub(1) as u32);
        let row = (!self.uses_zero).then(|| rows.iter().position(|row| row.indices.first() == Some(&0)))??;
        self.uses_zero = true;
        (!self.model_uses_zero).then(|| (row, format!("the data uses index 0 and the model's data did not, so this may be zero-based and that one-based; {WAY_OUT}")))
    }

    /// A warning that needs all the rows.
    pub fn at_end(&self) -> Option<String> {
        (self.model_uses_zero && !self.uses_zero && self.highest == self.model_highest + 1).then(|| {
            format!("the data lacks index 0 and goes one past the model's highest, so it may be one-based and the model zero-based; {WAY_OUT}")
        })
    }
}
