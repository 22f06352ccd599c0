//! Logistic or least-squares regression by a diagonal Kalman filter, under a learned prior for each column.
//!
//! A feature keeps what the rows have told of its weight apart from the prior, so a new prior holds at once for all of
//! a column's weights. A row's features may come in any order.

use super::diagonal::{Diagonal, HEAVIEST, LARGEST, check_memory, status_of};
use super::evidence::{Feature, MOST_PRECISION, Sums, update, weigh};
use super::kalman::{Kalman, Step};
use super::priors::{NO_PRIOR, Priors};
use crate::state::require;
use crate::{
    Learner, MemoryLimit, Optional, Result, Row, Rows, Setup, Shard, StateReader, StateWriter, Status, Task, Weights,
};
use onlearn_math::simd::prefetch_cells;

pub struct Logistic {
    task: Task,
    features: Vec<Feature>,
    /// The outputs after the first, and each feature's evidence for them, side by side.
    further: usize,
    further_evidence: Vec<f64>,
    priors: Priors,
    max_memory: MemoryLimit,
    has_skipped: bool,
    kalman: Kalman,
    /// Of the features of the row that is being learned.
    variances: Vec<f64>,
}

impl Logistic {
    pub fn boxed(setup: &Setup, prior: f64) -> Box<dyn Learner> {
        let (features, further_evidence, has_skipped, kalman, variances) = Default::default();
        let (task, further, priors) = (setup.shape.task, setup.shape.outputs() - 1, Priors::new(prior));
        let max_memory = setup.max_memory;
        Box::new(Self { task, features, further, further_evidence, priors, max_memory, has_skipped, kalman, variances })
    }

    fn memory_at(dimension: usize, further: usize) -> usize {
        dimension * (size_of::<Feature>() + 8 * further)
    }

    #[inline(always)]
    fn further_of(&self, index: usize) -> &[f64] {
        &self.further_evidence[index * self.further..][..self.further]
    }

    /// Gives room and a prior to each new feature of row `at`.
    #[inline(never)]
    fn admit(&mut self, rows: Rows<'_>, at: usize) -> Result<()> {
        for (index, _) in rows.row(at).entries() {
            if index >= self.features.len() {
                check_memory(self.max_memory, Self::memory_at(index + 1, self.further))?;
                self.features.resize(index + 1, Feature::default());
                self.further_evidence.resize((index + 1) * self.further, 0.0);
            }
            if self.features[index].prior == NO_PRIOR {
                self.features[index].prior = self.priors.place_of(rows.column_of(index as u32));
            }
        }
        Ok(())
    }

    /// Scores a row, and leaves its features' variances.
    #[inline(always)]
    fn score(&self, row: Row<'_>, scores: &mut [f64], variances: &mut Vec<f64>) -> Sums {
        variances.resize(variances.len().max(row.indices.len()), 0.0);
        let sums = weigh(&self.features, self.priors.precisions(), row.indices, row.values, variances);
        scores[0] = sums.score;
        if self.further > 0 {
            self.score_further(row, variances, &mut scores[1..]);
        }
        sums
    }

    #[inline(never)]
    fn score_further(&self, row: Row<'_>, variances: &[f64], scores: &mut [f64]) {
        scores.fill(0.0);
        for ((index, value), variance) in
            row.entries().zip(variances).filter(|((index, _), _)| *index < self.features.len())
        {
            let factor = variance * value;
            scores.iter_mut().zip(self.further_of(index)).for_each(|(score, evidence)| *score += factor * evidence);
        }
    }

    #[inline(always)]
    fn learn_row(&mut self, row: Row<'_>, scores: &[f64], variance: f64, variances: &mut [f64]) {
        if let Some(Step { gain, told }) = self.kalman.find_step(self.task, row, scores, variance) {
            if self.priors.wants_row() {
                self.pull_priors(row, variances);
            }
            update(&mut self.features, row.indices, row.values, variances, gain * self.kalman.residuals[0], told);
            if self.further > 0 {
                self.update_further(row, gain, variances);
            }
        }
        self.priors.end_row();
    }

    /// A weight moves with the logarithm of its prior variance by itself, times the prior's share of its precision.
    #[inline(never)]
    fn pull_priors(&mut self, row: Row<'_>, variances: &[f64]) {
        let residuals = &self.kalman.residuals;
        for ((index, value), &variance) in row.entries().zip(variances) {
            let Feature { evidence, precision, prior } = self.features[index];
            let further =
                if self.further > 0 { onlearn_math::dot(&residuals[1..], self.further_of(index)) } else { 0.0 };
            let share = 1.0 - f64::from(precision) * variance;
            self.priors.pull(prior, row.weight * (residuals[0] * evidence + further) * variance * value * share);
        }
    }

    #[inline(never)]
    fn update_further(&mut self, row: Row<'_>, gain: f64, growths: &[f64]) {
        for ((index, value), &growth) in row.entries().zip(growths) {
            let all = self.further_evidence[index * self.further..].iter_mut().zip(&self.kalman.residuals[1..]);
            all.for_each(|(evidence, residual)| *evidence = (*evidence + gain * value * residual) * growth);
        }
    }

    fn evidence_of(&self, index: usize) -> impl Iterator<Item = f64> {
        std::iter::once(self.features[index].evidence).chain(self.further_of(index).iter().copied())
    }

    /// The weights and variances under the first prior.
    fn to_diagonal(&self) -> Diagonal {
        let prior = self.priors.first_variance();
        let variance = |feature: &Feature| prior / (1.0 + prior * f64::from(feature.precision));
        let variances: Vec<f64> = self.features.iter().map(variance).collect();
        let mut weights = vec![Vec::new(); 1 + self.further];
        for (index, variance) in variances.iter().enumerate() {
            weights.iter_mut().zip(self.evidence_of(index)).for_each(|(all, evidence)| all.push(evidence * variance));
        }
        Diagonal { task: self.task, prior, weights, variances }
    }

    /// The reverse. The features keep their priors.
    fn take_diagonal(&mut self, Diagonal { prior, weights, variances, .. }: &Diagonal) {
        self.features.resize(variances.len(), Feature::default());
        self.further_evidence.clear();
        for (index, (feature, variance)) in self.features.iter_mut().zip(variances).enumerate() {
            feature.precision = ((1.0 / variance.abs() - 1.0 / prior) as f32).clamp(0.0, MOST_PRECISION);
            let total = f64::from(feature.precision) + 1.0 / prior;
            feature.evidence = weights[0][index] * total;
            self.further_evidence.extend(weights[1..].iter().map(|weights| weights[index] * total));
        }
    }
}

impl Learner for Logistic {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let (mut variances, mut later) = (std::mem::take(&mut self.variances), rows.iter());
        prefetch_cells(later.next().map_or(&[], |first| first.indices), &self.features, 1);
        for (at, (row, scores)) in rows.iter().zip(scores.chunks_exact_mut(1 + self.further)).enumerate() {
            prefetch_cells(later.next().map_or(&[], |next| next.indices), &self.features, 1);
            let mut sums = self.score(row, scores, &mut variances);
            let is_moderate = sums.largest_square < LARGEST * LARGEST;
            self.has_skipped |= row.weight > 0.0 && !is_moderate;
            if row.weight > 0.0 && is_moderate {
                if sums.has_new_feature {
                    self.admit(rows, at)?;
                    sums.variance =
                        weigh(&self.features, self.priors.precisions(), row.indices, row.values, &mut variances)
                            .variance;
                }
                self.learn_row(Row { weight: row.weight.min(HEAVIEST), ..row }, scores, sums.variance, &mut variances);
            }
        }
        self.variances = variances;
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let mut variances = Vec::new();
        for (row, scores) in rows.iter().zip(scores.chunks_exact_mut(1 + self.further)) {
            self.score(row, scores, &mut variances);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        check_memory(self.max_memory, Self::memory_at(self.features.len(), self.further + 2))?;
        let (was_binary, mut wider) = (std::mem::replace(&mut self.task, Task::Multiclass) == Task::Binary, Vec::new());
        for index in 0..self.features.len() {
            if was_binary {
                self.features[index].evidence *= -0.5;
                wider.push(-self.features[index].evidence);
            }
            wider.extend(self.further_of(index).iter().chain(&[0.0]));
        }
        (self.further, self.further_evidence) = (self.further + 1 + usize::from(was_binary), wider);
        Ok(())
    }

    fn status(&self) -> Status {
        status_of(Self::memory_at(self.features.len(), self.further), self.has_skipped)
    }

    fn save(&self, out: &mut StateWriter) {
        let features = Vec::from_iter(self.features.iter().map(|it| (it.evidence, it.precision, it.prior)));
        out.put("evidence", &(features, &self.further_evidence));
        self.priors.save(out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let (features, further): (Vec<(f64, f32, u8)>, Vec<f64>) = state.take("evidence")?;
        self.priors.load(state)?;
        let places = self.priors.len();
        let valid = further.len() == features.len() * self.further
            && features.iter().all(|&(_, precision, prior)| {
                (0.0..=MOST_PRECISION).contains(&precision) && usize::from(prior) < places
            })
            && features.iter().map(|feature| &feature.0).chain(&further).all(|evidence| evidence.abs() < 1e140);
        require(valid, "the weights are out of shape")?;
        self.features =
            features.into_iter().map(|(evidence, precision, prior)| Feature { evidence, precision, prior }).collect();
        self.further_evidence = further;
        Ok(())
    }
}

impl Optional for Logistic {
    fn weights(&self) -> Option<Weights> {
        let mut weights = vec![std::collections::BTreeMap::new(); 1 + self.further];
        for (index, feature) in self.features.iter().enumerate() {
            let variance = feature.variance(self.priors.precisions());
            for (weights, evidence) in weights.iter_mut().zip(self.evidence_of(index)) {
                weights.insert(index as u32, evidence * variance);
            }
        }
        Some(Weights { weights, intercepts: vec![0.0; 1 + self.further] })
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let ((theirs, base), mut merged) = (shard.downcast::<Self>()?, self.to_diagonal());
        merged.merge(&theirs.to_diagonal(), base.map(Self::to_diagonal).as_ref(), shard.alignment);
        self.take_diagonal(&merged);
        let places = self.priors.take_in(&theirs.priors);
        for (index, feature) in theirs.features.iter().enumerate() {
            let ours = &mut self.features[shard.alignment.index(index)].prior;
            *ours = if *ours == NO_PRIOR { places[feature.prior as usize] } else { *ours };
        }
        Ok(())
    }
}
