//! Growing a forest on stored rows, by Newton boosting. Every leaf has a value for each class.

use super::bins::{Bins, Treatment};
use super::forest::{Forest, Offset, TargetScale};
use super::store::Chunk;
use super::tree::{Binned, Grower, Limits, Split};
use super::tuner::{Plan, length};
use crate::base::job::{Pace, Work};
use crate::{Affine, Shape, Task};
use onlearn_math::simd::vectorised;
use onlearn_math::{Rng, exp_f32};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The rows whose leaves are found together, within the fastest cache.
const BLOCK: usize = 4096;
/// A target this many times further from the median than nearly all others is an outlier.
const GROSS: f64 = 20.0;

#[derive(Serialize, Deserialize)]
pub struct Fit {
    pub shape: Shape,
    pub chunks: Vec<Arc<Chunk>>,
    /// The attributes to use, each with its value in the rows from before it came.
    pub attributes: Vec<(usize, Treatment, f32)>,
    /// The attribute that holds the last target, if the forest may lean on it.
    pub last_target: Option<usize>,
    pub plan: Plan,
    pub seed: u64,
    /// The rows of the stream so far.
    pub rows: u64,
}

impl Work for Fit {
    type Output = Forest;

    async fn run(&self, pace: &Pace) -> Forest {
        let mut targets: Vec<f64> = self.chunks.iter().flat_map(|chunk| &chunk.targets).copied().collect();
        let weights: Vec<f32> = self.chunks.iter().flat_map(|chunk| &chunk.weights).copied().collect();
        pace.spend(5 * targets.len()).await;
        let offset = self.last_target.map(|attribute| self.take_offset(attribute, &mut targets));
        let target = scale_of(self.shape.task, &targets);
        pace.spend(20 * targets.len()).await;
        let targets =
            targets.into_iter().map(|value| target.scale.apply(value).clamp(-target.bound, target.bound) as f32);
        let mut rows = Examples::new(&self.shape, targets.collect(), weights);
        let (bins, data) = self.bin(&rows.ranks(), pace).await;
        let priors = rows.scores.iter().map(|scores| scores[0].into()).collect();
        let mut forest = Forest::new(bins, target, offset, priors, rows.prior_loss, self.plan.rate() as f32);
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
    pub fn is_valid(&self, shape: &Shape) -> bool {
        (self.shape.task, self.shape.classes) == (shape.task, shape.classes)
            && self.plan.is_valid()
            && self.attributes.len() < 1 << 16
            && !self.chunks.is_empty()
            && self.chunks.iter().all(|chunk| chunk.is_valid(shape))
    }

    /// Takes from each target what the one before tells of it by least squares, which trees could only do in steps.
    fn take_offset(&self, attribute: usize, targets: &mut [f64]) -> Offset {
        let cells = self.chunks.iter().flat_map(|chunk| {
            (0..chunk.len()).map(move |row| chunk.attributes.get(attribute).map_or(f32::NAN, |coded| coded.get(row)))
        });
        let pairs = || {
            cells
                .clone()
                .zip(&*targets)
                .filter(|(last, _)| !last.is_nan())
                .map(|(last, &target)| (f64::from(last), target))
        };
        let mean = pairs().map(|(last, _)| last).sum::<f64>() / pairs().count() as f64;
        let sums = pairs().fold((0.0, 0.0), |sums, (last, target)| {
            (sums.0 + (last - mean) * (target - mean), sums.1 + (last - mean).powi(2))
        });
        let offset = Offset {
            attribute,
            slope: Some(sums.0 / sums.1).filter(|slope| slope.is_finite()).map_or(0.0, |slope| slope.clamp(-1.0, 1.0)),
        };
        let mean = mean as f32;
        targets
            .iter_mut()
            .zip(cells)
            .for_each(|(target, last)| *target -= offset.of(if last.is_nan() { mean } else { last }));
        offset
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
        let (count, outputs) = (rows.targets.len(), rows.scores.len());
        let is_regression = self.shape.task == Task::Regression;
        let ridge = if is_regression { knob!("RIDGER", 5.0) } else { knob!("RIDGEC", 2.0) } as f32;
        let mut leaves = vec![0; count];
        for stage in 1..=self.plan.stages {
            while (forest.trees() as f64 + 0.5) * self.plan.rate() < length(stage) {
                rows.differentiate(pace).await;
                let curvature = rows.sample(&mut grower, &mut rng);
                pace.spend(count * (2 + outputs)).await;
                let least_curvature = curvature * (count as f32 / 16.0).clamp(1.0, knob!("MINROWS", 10.0) as f32);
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

fn scale_of(task: Task, targets: &[f64]) -> TargetScale {
    if task != Task::Regression {
        return TargetScale { scale: Affine::IDENTITY, bound: 1e8 };
    }
    let (mut values, middle) = (targets.to_vec(), targets.len() / 2);
    let median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
    values.iter_mut().for_each(|value| *value = (*value - median).abs());
    values.retain(|&distance| distance > 0.0);
    let Some(last) = values.len().checked_sub(1) else {
        return TargetScale { scale: Affine::new(median, median.abs().max(1.0)), bound: GROSS };
    };
    let far = *values.select_nth_unstable_by(last * 98 / 100, f64::total_cmp).1;
    TargetScale { scale: Affine::new(median, far), bound: GROSS }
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

/// The labels of the stored rows, and for each output their scores, residuals and curvatures.
struct Examples {
    task: Task,
    targets: Vec<f32>,
    weights: Vec<f32>,
    prior_loss: f64,
    scores: Vec<Vec<f32>>,
    residuals: Vec<Vec<f32>>,
    curvatures: Vec<Vec<f32>>,
    spare: Vec<f32>,
}

impl Examples {
    fn new(shape: &Shape, targets: Vec<f32>, weights: Vec<f32>) -> Self {
        let labels = || targets.iter().zip(&weights).map(|(&target, &weight)| (f64::from(target), f64::from(weight)));
        let total: f64 = labels().map(|label| label.1).sum();
        let (priors, prior_loss) = if shape.task == Task::Regression {
            let mean = labels().map(|(target, weight)| weight * target).sum::<f64>() / total;
            (vec![mean], labels().map(|(target, weight)| weight * (target - mean).powi(2)).sum::<f64>() / total)
        } else {
            let mut shares = vec![0.5 / (total + 0.5 * shape.classes as f64); shape.classes];
            labels()
                .for_each(|(class, weight)| shares[class as usize] += weight / (total + 0.5 * shape.classes as f64));
            let logs: Vec<f64> = shares.iter().map(|&share| libm::log(share)).collect();
            let entropy = -shares.iter().zip(&logs).map(|(share, log)| share * log).sum::<f64>();
            (if shape.task == Task::Binary { vec![logs[1] - logs[0]] } else { logs }, entropy)
        };
        let scores: Vec<_> = priors.iter().map(|&prior| vec![prior as f32; targets.len()]).collect();
        let [residuals, curvatures] = [(); 2].map(|()| priors.iter().map(|_| vec![0.0; targets.len()]).collect());
        Self {
            task: shape.task,
            spare: vec![0.0; targets.len()],
            targets,
            weights,
            prior_loss,
            scores,
            residuals,
            curvatures,
        }
    }

    /// The targets less their mean. Of many classes, the commonest stands against the rest.
    fn ranks(&self) -> Vec<f32> {
        let commonest = (0..self.scores.len()).max_by(|&a, &b| self.scores[a][0].total_cmp(&self.scores[b][0]));
        let rank = |&target: &f32| {
            if self.task == Task::Multiclass { f32::from(commonest == Some(target as usize)) } else { target }
        };
        let mean = self.targets.iter().map(rank).sum::<f32>() / self.targets.len() as f32;
        self.targets.iter().map(|target| rank(target) - mean).collect()
    }

    async fn differentiate(&mut self, pace: &Pace) {
        let Self { task, targets, weights, scores, residuals, curvatures, spare, .. } = self;
        if *task == Task::Multiclass {
            spare.fill(1e-30);
            for (scores, odds) in scores.iter().zip(residuals.iter_mut()) {
                vectorised(
                    #[inline(always)]
                    || {
                        for ((odds, &score), total) in odds.iter_mut().zip(scores).zip(spare.iter_mut()) {
                            *odds = exp_f32(score);
                            *total += *odds;
                        }
                    },
                );
                pace.spend(targets.len() / 2).await;
            }
        }
        for (output, ((scores, residuals), curvatures)) in scores.iter().zip(residuals).zip(curvatures).enumerate() {
            let cells = residuals
                .iter_mut()
                .zip(curvatures)
                .zip(targets.iter().zip(weights.iter()))
                .zip(scores.iter().zip(spare.iter()));
            vectorised(
                #[inline(always)]
                || {
                    for (((residual, curvature), (&target, &weight)), (&score, &total)) in cells {
                        let (target, expected) = match task {
                            Task::Regression => (target, score),
                            Task::Binary => (target, 1.0 / (1.0 + exp_f32(-score))),
                            _ => (f32::from(target == output as f32), *residual / total),
                        };
                        *residual = weight * (target - expected);
                        *curvature = weight * if *task == Task::Regression { 1.0 } else { expected * (1.0 - expected) };
                    }
                },
            );
            pace.spend(targets.len() / 2).await;
        }
    }

    /// Draws the rows that a tree's splits are chosen on. One with a larger residual is likelier and counts for less.
    /// More outputs than the sums have lanes share lanes, with random signs. Returns the mean curvature of a row.
    fn sample<const W: usize>(&mut self, grower: &mut Grower<W>, rng: &mut Rng) -> f32 {
        let (count, outputs) = (self.targets.len(), self.scores.len());
        grower.gradients.resize(count, [0.0; W]);
        grower.rows.resize(count, 0);
        let (sizes, seed) = (&mut self.spare, rng.next_u64() as u32);
        let share = (knob!("SHARE", 0.5) as f32).min(knob!("SAMPLEROWS", 20000.0) as f32 / count as f32).max(0.2);
        let floor = knob!("FLOOR", 0.5) as f32;
        let (curvature, kept) = vectorised(
            #[inline(always)]
            || {
                sizes.fill(0.0);
                self.residuals.iter().for_each(|residuals| {
                    sizes.iter_mut().zip(residuals).for_each(|(size, residual)| *size += residual.abs())
                });
                let mean = (total(sizes) / count as f32).max(1e-20);
                let chance_of = share / (mean * (1.0 + floor));
                for (row, size) in (0u32..).zip(sizes.iter_mut()) {
                    let chance = ((*size + floor * mean) * chance_of).min(1.0);
                    let mixed = (row ^ seed).wrapping_mul(0x9e37_79b1);
                    let draw = ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 8) as i32 as f32 / (1 << 24) as f32;
                    *size = if draw < chance { 1.0 / chance } else { 0.0 };
                }
                let mut kept = 0;
                for (row, &weight) in (0..).zip(sizes.iter()) {
                    grower.rows[kept] = row;
                    kept += usize::from(weight > 0.0);
                }
                (
                    self.curvatures.iter().map(|curvatures| total(curvatures)).sum::<f32>() / (count * outputs) as f32,
                    kept,
                )
            },
        );
        grower.rows.truncate(kept);
        let lanes = if outputs < W { (0..outputs).collect() } else { rng.permutation(outputs) };
        for (at, output) in lanes.into_iter().enumerate() {
            let (lane, sign) = (1 + at % (W - 1), if outputs < W || rng.below(2) == 0 { 1.0 } else { -1.0 });
            let (residuals, curvatures, share) =
                (&self.residuals[output], &self.curvatures[output], 1.0 / outputs as f32);
            for row in grower.rows.iter().map(|&row| row as usize) {
                let sums = &mut grower.gradients[row];
                if at == 0 {
                    *sums = [0.0; W];
                }
                sums[0] += share * sizes[row] * curvatures[row];
                sums[lane] += sign * sizes[row] * residuals[row];
            }
        }
        curvature
    }

    /// Takes a Newton step in each leaf, from all of its rows. Returns the leaves' values and curvatures.
    async fn step(&mut self, leaves: &[u8], count: usize, rate: f32, ridge: f32, pace: &Pace) -> (Vec<f32>, Vec<f32>) {
        let outputs = self.scores.len();
        let (mut values, mut curvatures) = (vec![0.0; count * outputs], vec![0.0; count * outputs]);
        for (output, scores) in self.scores.iter_mut().enumerate() {
            // Neighbouring rows add to different sums, so that none waits for the one before.
            let mut sums = [[[0.0f32; 2]; 4]; 256];
            let rows = leaves.iter().zip(self.residuals[output].iter().zip(&self.curvatures[output]));
            for (row, (&leaf, (residual, curvature))) in rows.enumerate() {
                let sums = &mut sums[usize::from(leaf)][row % 4];
                *sums = [sums[0] + residual, sums[1] + curvature];
            }
            let mut steps = [0.0; 256];
            for (leaf, sums) in sums.iter().enumerate().take(count) {
                let [residual, curvature] = [0, 1].map(|lane| sums.iter().map(|sums| sums[lane]).sum::<f32>());
                let most = if self.task == Task::Regression { f32::MAX } else { 4.0 };
                steps[leaf] = rate * (residual / (curvature + ridge)).clamp(-most, most);
                (values[leaf * outputs + output], curvatures[leaf * outputs + output]) =
                    (steps[leaf], curvature + ridge);
            }
            scores.iter_mut().zip(leaves).for_each(|(score, &leaf)| *score += steps[usize::from(leaf)]);
            pace.spend(leaves.len() * 3 / 2 + 300).await;
        }
        (values, curvatures)
    }
}

/// A sum in a fixed number of lanes, which is the same at every SIMD width.
#[inline(always)]
fn total(values: &[f32]) -> f32 {
    let ((blocks, rest), mut sums) = (values.as_chunks::<16>(), [0.0; 16]);
    blocks.iter().for_each(|block| (0..16).for_each(|lane| sums[lane] += block[lane]));
    sums.iter().chain(rest).sum()
}
