//! Slots for the features that have been seen, so that no state is as wide as the highest index.

use crate::limits::MAX_FEATURE_INDEX;
use crate::state::require;
use crate::{Result, Row, Rows, StateReader, StateWriter};
use onlearn_math::{Matrix, axpy, multiply};
use std::collections::HashMap;

/// Indices below this are looked up in a table, and the others in a map.
const TABLE: usize = 1 << 16;
const ABSENT: u32 = u32::MAX;
/// A matrix product does this many operations in the time that a pass over one row of a table does one.
const PRODUCT_ADVANTAGE: usize = 4;

/// Features, numbered in the order in which they came.
#[derive(Clone, Default)]
pub struct Columns {
    indices: Vec<u32>,
    table: Vec<u32>,
    map: HashMap<u32, u32>,
}

impl Columns {
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// The feature in each slot.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    #[inline]
    pub fn slot(&self, index: u32) -> Option<usize> {
        let slot = if (index as usize) < TABLE { self.table.get(index as usize) } else { self.map.get(&index) };
        slot.filter(|&&slot| slot != ABSENT).map(|&slot| slot as usize)
    }

    /// The slot and the value of each of the row's features that has a slot.
    #[inline]
    pub fn entries<'a>(&'a self, row: Row<'a>) -> impl Iterator<Item = (usize, f64)> + 'a {
        row.indices.iter().zip(row.values).filter_map(|(&index, &value)| Some((self.slot(index)?, value)))
    }

    /// Gives a slot to each new feature, while there are fewer than `most`.
    pub fn admit(&mut self, indices: &[u32], most: usize) {
        for &index in indices {
            if self.slot(index).is_some() || self.len() >= most {
                continue;
            }
            let slot = self.len() as u32;
            self.indices.push(index);
            if (index as usize) < TABLE {
                self.table.resize(self.table.len().max(index as usize + 1), ABSENT);
                self.table[index as usize] = slot;
            } else {
                self.map.insert(index, slot);
            }
        }
    }

    /// `out = rows · table`, where the table has a row for each slot.
    pub fn multiply(&self, rows: Rows<'_>, table: &Matrix, dense: &mut Matrix, out: &mut Matrix) {
        if rows.len() > 1 && rows.len() * self.len() <= PRODUCT_ADVANTAGE * rows.nonzeros() {
            dense.reset(rows.len(), self.len());
            for (at, row) in rows.iter().enumerate() {
                let dense = dense.row_mut(at);
                self.entries(row).for_each(|(slot, value)| dense[slot] = value);
            }
            out.reshape(rows.len(), table.cols());
            multiply(out.view_mut(), dense.view(), table.view());
        } else {
            out.reset(rows.len(), table.cols());
            for (at, row) in rows.iter().enumerate() {
                self.entries(row).for_each(|(slot, value)| axpy(value, table.row(slot), out.row_mut(at)));
            }
        }
    }

    pub fn memory(&self) -> usize {
        4 * (self.indices.len() + self.table.len()) + 16 * self.map.len()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put(&self.indices);
    }

    pub fn load(state: &mut StateReader<'_>, most: usize) -> Result<Self> {
        let (indices, mut columns): (Vec<u32>, _) = (state.take()?, Self::default());
        columns.admit(&indices, most);
        let sound = columns.len() == indices.len() && indices.iter().all(|&index| index <= MAX_FEATURE_INDEX);
        require(sound, "the list of features is unsound").map(|()| columns)
    }
}
