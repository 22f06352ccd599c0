//! Random Fourier features.
//!
//! A feature's entries in all the directions follow from the seed and its index alone, so the table of them is only
//! a cache: a feature that is not in it costs time and changes nothing.

use super::context::{Context, stream};
use super::function::Form;
use super::points::multiply_by_slot;
use crate::data::slots::Slots;
use crate::{Result, Rows, StateReader, StateWriter};
use onlearn_math::{Matrix, Rng, axpy, cos_sin};

/// The table takes at most this many bytes, and at most a quarter of the memory limit.
const LARGEST_TABLE: u64 = 1 << 27;

pub struct Fourier {
    seed: u64,
    /// What each direction is multiplied by: 1 for a Gaussian kernel, and heavy-tailed for a Laplacian one.
    tails: Vec<f64>,
    slots: Slots,
    most_slots: usize,
    /// For each slot, its entry in each direction, at a width of 1.
    table: Matrix,
}

/// A block of rows as cosines and then sines.
#[derive(Default)]
pub struct Waves {
    pub features: Matrix,
    angles: Matrix,
    dense: Matrix,
}

impl Fourier {
    pub fn new(context: &Context, directions: usize) -> Result<Self> {
        context.reserve(0, 0, 2 * directions)?;
        let mut rng = Rng::new(context.seed, stream::TAILS);
        let heavy = context.kernel.form == Form::Laplacian;
        Ok(Self {
            seed: context.seed,
            tails: (0..directions).map(|_| if heavy { 1.0 / rng.normal().abs().max(1e-12) } else { 1.0 }).collect(),
            slots: Slots::default(),
            most_slots: LARGEST_TABLE.min(context.max_memory.0 / 4) as usize / (8 * directions + 80),
            table: Matrix::zeros(0, directions),
        })
    }

    pub fn directions(&self) -> usize {
        self.tails.len()
    }

    /// The number of features that a row becomes.
    pub fn len(&self) -> usize {
        2 * self.directions()
    }

    fn entries(&self, index: u32) -> Vec<f64> {
        let mut rng = Rng::new(self.seed, stream::DIRECTIONS + u64::from(index));
        self.tails.iter().map(|tail| tail * rng.normal()).collect()
    }

    /// Puts the features of rows that will be learned in the table, while it has room.
    pub fn remember(&mut self, rows: Rows<'_>) {
        rows.iter().filter(|row| row.weight > 0.0).for_each(|row| self.remember_features(row.indices));
    }

    fn remember_features(&mut self, indices: &[u32]) {
        self.slots.admit(indices, self.most_slots);
        for slot in self.table.rows()..self.slots.len() {
            self.table.push_row(&self.entries(self.slots.indices()[slot]));
        }
    }

    pub fn embed(&self, context: &Context, rows: Rows<'_>, waves: &mut Waves) {
        let Waves { features, angles, dense } = waves;
        multiply_by_slot(&self.slots, rows, &self.table, dense, angles);
        features.reshape(rows.len(), self.len());
        let (frequency, scale) = (1.0 / context.kernel.width, 1.0 / (self.directions() as f64).sqrt());
        for (at, row) in rows.iter().enumerate() {
            for (&index, &value) in row.indices.iter().zip(row.values) {
                if self.slots.slot(index).is_none() {
                    axpy(value, &self.entries(index), angles.row_mut(at));
                }
            }
            let (cosines, sines) = features.row_mut(at).split_at_mut(self.directions());
            cosines.iter_mut().zip(angles.row(at)).for_each(|(scaled, angle)| *scaled = frequency * angle);
            cos_sin(cosines, sines, scale);
        }
    }

    pub fn memory(&self) -> usize {
        self.slots.memory() + self.table.memory()
    }

    /// Only the features' indices are saved, so that a loaded model predicts at full speed.
    pub fn save(&self, out: &mut StateWriter) {
        self.slots.save(out);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.remember_features(Slots::load(state, usize::MAX)?.indices());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Algorithm, Build, MemoryLimit, Recipe, Shape, Task};

    /// Model files hold no directions, so these may never change.
    #[test]
    fn directions_are_pinned_to_the_generator() {
        let recipe = Recipe { seed: 7, params: [("kernel".into(), "laplacian".into())].into(), ..Recipe::default() };
        let setup = Algorithm::named("fogd").unwrap().setup(&recipe, Shape::new(Task::Binary, 2, 0), MemoryLimit::NONE);
        let fourier = Fourier::new(&Context::new("fogd", &setup.unwrap()), 2).unwrap();
        let (mut entries, mut tails) = (Rng::new(7, 0x4b04_0000_0005), Rng::new(7, 0x4b05_0000_0000));
        assert_eq!(fourier.entries(5), [(); 2].map(|()| 1.0 / tails.normal().abs() * entries.normal()));
    }
}
