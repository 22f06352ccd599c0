//! Growing a forest on stored rows, by Newton boosting. Every leaf has a value for each class.

use super::bins::{Bins, Treatment};
use super::examples::Examples;
use super::forest::Forest;
use super::objective::Objective;
use super::offset::Offset;
use super::store::Chunk;
use super::tree::{Binned, Grower, Limits, Split};
use super::tuner::{Plan, length};
use crate::base::job::{Pace, Work};
use crate::base::threads;
use crate::{Loss, Shape, Task};
use onlearn_math::Rng;
use onlearn_math::simd::vectorised;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The rows whose leaves are found together, within the fastest cache.
const BLOCK: usize = 4096;
/// What is added to the curvature of a leaf.
const RIDGE_OF_NUMBERS: f32 = 5.0;
const RIDGE_OF_CLASSES: f32 = 2.0;
pub const USUAL_LEAF_ROWS: u8 = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fit {
    pub shape: Shape,
    pub loss: Loss,
    /// Most are also in the store, so they are saved with that.
    #[serde(skip)]
    pub chunks: Vec<Arc<Chunk>>,
    /// The attributes to use, each with its value in the rows from before it came.
    pub attributes: Vec<(usize, Treatment, f32)>,
    /// The attribute that holds the last target, if the forest may lean on it.
    pub last_target: Option<usize>,
    /// Those that it may lean on in its place, if one tells far more.
    pub levels: Vec<usize>,
    /// The attribute that holds the time, if the forest may follow a trend.
    pub clock: Option<usize>,
    pub plan: Plan,
    /// The fewest rows of a leaf.
    pub leaf_rows: u8,
    pub seed: u64,
    /// The rows of the stream so far.
    pub rows: u64,
}

impl Work for Fit {
    type Output = Forest;

    fn saved_apart(&self) -> impl Serialize {
        &self.chunks
    }

    async fn run(&self, pace: &Pace) -> Forest {
        let mut targets: Vec<f64> = self.chunks.iter().flat_map(|chunk| &chunk.targets).copied().collect();
        let weights: Vec<f32> = self.chunks.iter().flat_map(|chunk| &chunk.weights).copied().collect();
        pace.spend(5 * targets.len()).await;
        let offset = match (self.level(&targets).or(self.last_target), self.clock) {
            (Some(attribute), _) => Some(Offset::of_last_target(attribute, &self.column(attribute), &mut targets)),
            (_, Some(attribute)) => Offset::of_trend(attribute, &self.column(attribute), &mut targets),
            _ => None,
        };
        let objective = Objective::new(self.shape.task, self.loss, &targets);
        pace.spend(20 * targets.len()).await;
        let targets = targets.into_iter().map(|value| objective.scaled(self.shape.task, value) as f32);
        let mut rows = Examples::new(&self.shape, objective, targets.collect(), weights);
        let (bins, data) = self.bin(&rows.ranks(), pace).await;
        let priors = rows.scores.iter().map(|scores| scores[0].into()).collect();
        let mut forest = Forest::new(bins, objective, offset, priors, rows.prior_loss, self.plan.rate() as f32);
        match self.shape.outputs() {
            _ if data.shapes.is_empty() => {}
            1 => self.boost::<2>(&mut forest, &data, &mut rows, pace).await,
            2 | 3 => self.boost::<4>(&mut forest, &data, &mut rows, pace).await,
            _ => self.boost::<8>(&mut forest, &data, &mut rows, pace).await,
        }
        forest
    }
}

impl Fit {
    /// The mean of two forests, which is steadier than either.
    pub fn run_twice(&self) -> Forest {
        let twin = Self { seed: !self.seed, ..self.clone() };
        let [first, second] = threads::join(|| self.run_at_once(), || twin.run_at_once());
        first.averaged_with(&second)
    }

    pub fn is_valid(&self, shape: &Shape, loss: Loss) -> bool {
        (self.shape.task, self.shape.classes) == (shape.task, shape.classes)
            && self.loss == loss
            && self.plan.is_valid()
            && self.attributes.len() < 1 << 16
            && !self.chunks.is_empty()
    }

    /// The attribute that tells most of the targets, if it tells most of what there is.
    fn level(&self, targets: &[f64]) -> Option<usize> {
        let shares =
            self.levels.iter().map(|&attribute| (Offset::share_told(&self.column(attribute), targets), attribute));
        shares.filter(|(share, _)| *share > 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, attribute)| attribute)
    }

    /// One attribute of every row.
    fn column(&self, attribute: usize) -> Vec<f32> {
        let cell = |chunk: &Chunk, row| chunk.attributes.get(attribute).map_or(f32::NAN, |coded| coded.get(row));
        self.chunks.iter().flat_map(|chunk| (0..chunk.len()).map(move |row| cell(chunk, row))).collect()
    }

    /// Leaves out the attributes that never vary.
    async fn bin(&self, ranks: &[f32], pace: &Pace) -> (Vec<Bins>, Binned) {
        let (mut all, mut by_attribute, rows) = (Vec::new(), Vec::new(), ranks.len());
        for &(attribute, ref treatment, blank) in &self.attributes {
            let bins = Bins::new(attribute, treatment, blank, &self.chunks, ranks);
            pace.spend(4 * rows + 30 * rows.min(8192)).await;
            let (mut column, mut table) = (Vec::with_capacity(rows), [0; 256]);
            for chunk in &self.chunks {
                let Some(coded) = chunk.attributes.get(attribute) else {
                    column.resize(column.len() + chunk.len(), bins.of(blank));
                    continue;
                };
                table.iter_mut().zip(&coded.values).for_each(|(bin, &value)| *bin = bins.of(value));
                column.extend(coded.codes.iter().map(|&code| table[usize::from(code)]));
                pace.spend(chunk.len() + 8 * coded.values.len()).await;
            }
            if column.iter().any(|&bin| bin != column[0]) {
                all.push(bins);
                by_attribute.push(column);
            }
        }
        let mut by_row = Vec::with_capacity(rows * all.len());
        for first in (0..rows).step_by(256) {
            (first..rows.min(first + 256)).for_each(|row| by_row.extend(by_attribute.iter().map(|column| column[row])));
            pace.spend(256.min(rows) * all.len()).await;
        }
        let shapes = all.iter().map(|bins| (bins.len(), bins.is_category())).collect();
        (all, Binned { by_row, by_attribute, shapes })
    }

    async fn boost<const W: usize>(&self, forest: &mut Forest, data: &Binned, rows: &mut Examples, pace: &Pace) {
        let (mut rng, mut grower) = (Rng::new(self.seed, self.rows), Grower::<W>::default());
        let (count, outputs) = (rows.scores[0].len(), rows.scores.len());
        let is_regression = self.shape.task == Task::Regression;
        let ridge = if is_regression { RIDGE_OF_NUMBERS } else { RIDGE_OF_CLASSES };
        // A leaf needs more rows for a quantile that is far out.
        let tail = forest.objective.level().map_or(0.5, |level| level.min(1.0 - level));
        let fewest_rows = f32::from(self.leaf_rows).max(2.0 / tail);
        let mut leaves = vec![0; count];
        for stage in 1..=self.plan.stages {
            while (forest.trees() as f64 + 0.5) * self.plan.rate() < length(stage) {
                rows.differentiate(pace).await;
                let curvature = rows.sample(&mut grower, &mut rng);
                pace.spend(count * (2 + outputs)).await;
                let least_curvature = curvature * (count as f32 / 16.0).clamp(1.0, fewest_rows);
                let limits = Limits { leaves: self.plan.leaves, ridge, least_curvature };
                let splits = grower.grow(data, limits, &mut rng, pace).await;
                find_leaves(data, &splits, &mut leaves);
                pace.spend(count * (splits.len() + 16) / 32).await;
                let (values, curvatures) = rows.step(&leaves, splits.len() + 1, forest.rate, ridge, pace).await;
                forest.push(&splits, &values, &curvatures);
            }
            forest.stages.push(forest.trees());
        }
    }
}

/// Each split is a pass over bytes, which is quicker than taking each row down the tree.
fn find_leaves(data: &Binned, splits: &[(u8, Split)], leaves: &mut [u8]) {
    vectorised(
        #[inline(always)]
        || {
            for (block, leaves) in leaves.chunks_mut(BLOCK).enumerate() {
                leaves.fill(0);
                for (&(parent, split), new) in splits.iter().zip(1..=u8::MAX) {
                    for (leaf, &bin) in leaves.iter_mut().zip(&data.by_attribute[split.attribute][block * BLOCK..]) {
                        *leaf = if (*leaf == parent) & split.goes_right(bin) { new } else { *leaf };
                    }
                }
            }
        },
    );
}
