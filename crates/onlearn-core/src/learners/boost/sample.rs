//! The store and the fit, for a caller that makes its own attributes and decides when to fit.

use super::bins::Treatment;
use super::fit::{Fit, USUAL_LEAF_ROWS};
use super::forest::{Forest, Path};
use super::store::{Chunk, Example, Store, load_chunks, save_chunks};
use super::tuner::Plan;
use crate::base::job::Work;
use crate::state::require;
use crate::{Loss, Result, Shape, StateReader, StateWriter, Task};
use std::sync::Arc;

/// A bounded sample of examples with a numeric target.
#[derive(Clone, Default)]
pub struct Sample(Store);

fn shape() -> Shape {
    Shape::new(Task::Regression, 0, 0)
}

impl Sample {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Every example has the same attributes.
    pub fn push(&mut self, attributes: Vec<f32>, target: f64, most_rows: usize, seed: u64) {
        let blanks = vec![f32::NAN; attributes.len()];
        self.0.push(Example { attributes, target, weight: 1.0 }, &blanks, most_rows, seed);
    }

    /// The sample is not empty. `attributes` has each one that may be used, with whether it is a category, and `size`
    /// the stages and the leaves.
    pub fn fit(&self, attributes: &[(usize, bool)], size: (usize, usize), seed: u64) -> Forest {
        fit(self.latest(usize::MAX), attributes, Loss::Squared, size, seed)
    }

    /// The same for the mean of the last attribute, which is positive, in about so many of the latest examples.
    pub fn fit_last_attribute(
        &self,
        attributes: &[(usize, bool)],
        size: (usize, usize),
        rows: usize,
        seed: u64,
    ) -> Forest {
        let mut chunks = self.latest(rows);
        for chunk in chunks.iter_mut().map(Arc::make_mut) {
            let cell = |row| chunk.attributes.last().map_or(1.0, |coded| f64::from(coded.get(row)).clamp(1e-9, 1e9));
            chunk.targets = (0..chunk.len()).map(cell).map(|cell| if cell.is_nan() { 1.0 } else { cell }).collect();
        }
        fit(chunks, attributes, Loss::Tweedie, size, seed)
    }

    fn latest(&self, rows: usize) -> Vec<Arc<Chunk>> {
        let width = self.0.examples().next().map_or(0, |example| example.attributes.len());
        self.0.latest(rows, &vec![f32::NAN; width])
    }

    pub fn memory(&self) -> usize {
        self.0.memory()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put_compact("store", &self.0);
        save_chunks([&self.0.chunks].into_iter(), out);
    }

    pub fn load(state: &mut StateReader<'_>) -> Result<Self> {
        let mut store: Store = state.take("store")?;
        load_chunks([&mut store.chunks].into_iter(), &shape(), state)?;
        require(store.is_valid(&shape()), "the stored rows are out of shape").map(|()| Self(store))
    }
}

fn fit(
    chunks: Vec<Arc<Chunk>>,
    attributes: &[(usize, bool)],
    loss: Loss,
    (stages, leaves): (usize, usize),
    seed: u64,
) -> Forest {
    let treated = |&(attribute, is_category): &(usize, bool)| {
        (attribute, if is_category { Treatment::Category } else { Treatment::Number }, f32::NAN)
    };
    let fit = Fit {
        shape: shape(),
        loss,
        rows: chunks.len() as u64,
        chunks,
        attributes: attributes.iter().map(treated).collect(),
        last_target: None,
        levels: Vec::new(),
        clock: None,
        plan: Plan { stages, leaves },
        leaf_rows: USUAL_LEAF_ROWS,
        seed,
    };
    fit.run_at_once()
}

impl Forest {
    /// What all the trees of a regression say.
    pub fn predict(&self, attributes: &[f32], path: &mut Path) -> f64 {
        let mut score = [0.0];
        self.descend(attributes, self.stages.len(), path);
        self.scores(path, self.stages.len(), &mut score);
        score[0]
    }
}
