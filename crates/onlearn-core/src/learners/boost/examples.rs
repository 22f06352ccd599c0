//! The labels of the rows of a fit, and what the trees so far make of them.

use super::objective::{LARGEST_LOG, Objective};
use super::tree::Grower;
use crate::base::job::Pace;
use crate::{Shape, Task};
use onlearn_math::simd::vectorised;
use onlearn_math::{Rng, exp_f32};

/// About so many rows choose a tree's splits. Each has the chance of its residual plus this part of the mean one.
const SAMPLED_ROWS: f32 = 20_000.0;
const FLOOR: f32 = 0.5;

/// Scores, residuals and curvatures are by output.
pub struct Examples {
    task: Task,
    objective: Objective,
    targets: Vec<f32>,
    weights: Vec<f32>,
    pub prior_loss: f64,
    pub scores: Vec<Vec<f32>>,
    residuals: Vec<Vec<f32>>,
    curvatures: Vec<Vec<f32>>,
    spare: Vec<f32>,
}

impl Examples {
    pub fn new(shape: &Shape, objective: Objective, targets: Vec<f32>, weights: Vec<f32>) -> Self {
        let labels = || targets.iter().zip(&weights).map(|(&target, &weight)| (f64::from(target), f64::from(weight)));
        let total: f64 = labels().map(|label| label.1).sum();
        let (priors, prior_loss) = if shape.task == Task::Regression {
            let mean = labels().map(|(target, weight)| weight * target).sum::<f64>() / total;
            let prior = match objective.level() {
                Some(level) => objective
                    .best_constant(level, &mut targets.iter().copied().zip(weights.iter().copied()).collect::<Vec<_>>())
                    .into(),
                None if objective.loss.has_log_link() => libm::log(mean.max(1e-12)),
                None => mean,
            };
            let losses = labels().map(|(target, weight)| weight * objective.value(shape.task, &[prior], target));
            (vec![prior], losses.sum::<f64>() / total)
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
            objective,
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
    pub fn ranks(&self) -> Vec<f32> {
        let commonest = (0..self.scores.len()).max_by(|&a, &b| self.scores[a][0].total_cmp(&self.scores[b][0]));
        let rank = |&target: &f32| {
            if self.task == Task::Multiclass { f32::from(commonest == Some(target as usize)) } else { target }
        };
        let mean = self.targets.iter().map(rank).sum::<f32>() / self.targets.len() as f32;
        self.targets.iter().map(|target| rank(target) - mean).collect()
    }

    pub async fn differentiate(&mut self, pace: &Pace) {
        let Self {
            task,
            objective: Objective { loss, .. },
            targets,
            weights,
            scores,
            residuals,
            curvatures,
            spare,
            ..
        } = self;
        if *loss != crate::Loss::Squared {
            for (row, (&target, &weight)) in targets.iter().zip(weights.iter()).enumerate() {
                let (pull, curvature) = match scores[0][row] {
                    score if loss.has_log_link() => {
                        loss.log_link_pull(exp_f32(score.clamp(-LARGEST_LOG, LARGEST_LOG)), target)
                    }
                    score => (-loss.derivative(score.into(), target.into()) as f32, 1.0),
                };
                (residuals[0][row], curvatures[0][row]) = (weight * pull, weight * curvature);
            }
            return pace.spend(4 * targets.len()).await;
        }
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
    pub fn sample<const W: usize>(&mut self, grower: &mut Grower<W>, rng: &mut Rng) -> f32 {
        let (count, outputs) = (self.targets.len(), self.scores.len());
        grower.gradients.resize(count, [0.0; W]);
        grower.rows.resize(count, 0);
        let (sizes, seed) = (&mut self.spare, rng.next_u64() as u32);
        let share = (SAMPLED_ROWS / count as f32).clamp(0.2, 0.5);
        let (curvature, kept) = vectorised(
            #[inline(always)]
            || {
                sizes.fill(0.0);
                self.residuals.iter().for_each(|residuals| {
                    sizes.iter_mut().zip(residuals).for_each(|(size, residual)| *size += residual.abs())
                });
                let mean = (total(sizes) / count as f32).max(1e-20);
                let chance_of = share / (mean * (1.0 + FLOOR));
                for (row, size) in (0u32..).zip(sizes.iter_mut()) {
                    let chance = ((*size + FLOOR * mean) * chance_of).min(1.0);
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
    pub async fn step(
        &mut self,
        leaves: &[u8],
        count: usize,
        rate: f32,
        ridge: f32,
        pace: &Pace,
    ) -> (Vec<f32>, Vec<f32>) {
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
            let (mut steps, level) = ([0.0; 256], self.objective.level());
            let mut errors = vec![Vec::new(); if level.is_some() { count } else { 0 }];
            if level.is_some() {
                for (row, &leaf) in leaves.iter().enumerate() {
                    errors[usize::from(leaf)].push((self.targets[row] - scores[row], self.weights[row]));
                }
                pace.spend(12 * leaves.len()).await;
            }
            for (leaf, sums) in sums.iter().enumerate().take(count) {
                let [residual, curvature] = [0, 1].map(|lane| sums.iter().map(|sums| sums[lane]).sum::<f32>());
                let is_logarithm = self.task != Task::Regression || self.objective.loss.has_log_link();
                steps[leaf] = rate
                    * match level {
                        Some(level) => {
                            self.objective.best_constant(level, &mut errors[leaf]) * curvature / (curvature + ridge)
                        }
                        None if is_logarithm => (residual / (curvature + ridge)).clamp(-4.0, 4.0),
                        None => residual / (curvature + ridge),
                    };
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
