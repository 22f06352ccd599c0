//! KORS: online sampling of rows by their ridge leverage scores.
//!
//! A kept row has a weight `s`, and leverage is measured against `S K S + gamma I`. That matrix is `K + gamma S⁻²`
//! scaled on both sides, so the sample is a [`Basis`] in which each member has the noise `gamma / s²`.

use super::basis::{Basis, Joining, Projection};
use super::points::Similarities;
use crate::{Result, StateReader, StateWriter};
use onlearn_math::Rng;

#[derive(Clone)]
pub struct Kors {
    gamma: f64,
    /// `beta (1 + epsilon)`.
    oversampling: f64,
    coins: Rng,
    sample: Basis,
    projection: Projection,
}

/// What came of offering a row.
pub struct Offer {
    pub probability: f64,
    /// If the coin says to keep the row, its noise in the sample.
    pub kept: Option<f64>,
}

impl Kors {
    pub fn new(gamma: f64, beta: f64, epsilon: f64, coins: Rng) -> Self {
        let oversampling = beta * (1.0 + epsilon);
        Self { gamma, oversampling, coins, sample: Basis::default(), projection: Projection::default() }
    }

    pub fn len(&self) -> usize {
        self.sample.len()
    }

    /// Prepares for offers of a block's rows.
    pub fn begin(&mut self, block: &Similarities) {
        self.sample.project(block, 0, &mut self.projection);
    }

    /// Offers the image of row `at`, times the root of `strength`.
    pub fn offer(&mut self, at: usize, strength: f64) -> Offer {
        let novelty = (strength * self.projection.residuals[at]).max(0.0);
        let probability = (self.oversampling / (1.0 + self.gamma / novelty)).min(1.0);
        let kept = self.coins.uniform() < probability;
        Offer { probability, kept: kept.then(|| self.gamma * probability / strength) }
    }

    pub fn keep(&mut self, joining: Joining, block: &Similarities) {
        self.sample.append(joining, block, &mut self.projection);
    }

    pub fn memory(&self) -> usize {
        self.sample.memory()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("coins", &self.coins);
        self.sample.save(out);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>, points: usize) -> Result<()> {
        (self.coins, self.sample) = (state.take("coins")?, Basis::load(state, points)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::context::BLOCK;
    use super::super::function::{Form, Kernel};
    use super::super::points::Points;
    use super::*;
    use crate::Batch;
    use onlearn_math::{Matrix, eigen, product};

    const KERNEL: Kernel = Kernel { form: Form::Gaussian, width: 0.5 };

    fn sample(rows: usize, gamma: f64, beta: f64) -> (Batch, Points, Kors) {
        let (mut rng, mut batch) = (Rng::new(1, 0), Batch::default());
        for _ in 0..rows {
            (1..3).for_each(|index| batch.push(index, rng.uniform()));
            batch.end_row(0.0, 1.0);
        }
        let (mut points, mut block, mut kors) =
            (Points::default(), Similarities::default(), Kors::new(gamma, beta, 0.5, rng));
        for rows in batch.rows().chunks(BLOCK) {
            points.evaluate(KERNEL, rows, &mut block);
            kors.begin(&block);
            for at in 0..rows.len() {
                if let Some(noise) = kors.offer(at, 1.0).kept {
                    let point = points.adopt(KERNEL, rows, at, at + 1, &mut block);
                    kors.keep(Joining { point, at, from: at + 1, noise }, &block);
                }
            }
        }
        (batch, points, kors)
    }

    #[test]
    fn the_sample_leaves_no_more_of_the_kernel_matrix_than_its_bound() {
        let (batch, points, mut kors) = sample(400, 0.5, 5.0);
        let (rows, mut block) = (batch.rows(), Similarities::default());
        points.evaluate(KERNEL, rows, &mut block);
        kors.begin(&block);
        let kept = product(kors.projection.features.view(), kors.projection.features.view().transpose());
        let left = Matrix::from_fn(400, 400, |i, j| KERNEL.between(rows.row(i), rows.row(j)) - kept[(i, j)]);
        let (values, _) = eigen(&left).unwrap();
        assert!(
            kors.len() < 200 && values[0] <= 0.5 / (1.0 - 0.5) && values[399] > -1e-9,
            "{}: {values:?}",
            kors.len()
        );
    }

    #[test]
    fn the_sample_grows_with_the_effective_dimension_and_not_with_the_rows() {
        let size = |rows, gamma| sample(rows, gamma, 1.0).2.len();
        assert!(size(32_000, 1.0) < 4 * size(1000, 1.0), "{} from {}", size(32_000, 1.0), size(1000, 1.0));
        assert!(size(1000, 0.001) > 2 * size(1000, 1.0));
    }

    #[test]
    fn the_chance_is_the_one_that_the_weighted_factor_gives() {
        // After one row with strength c² is kept with chance π, its weight is s² = c²/π, and a copy of it leaves
        // ρ = c² (1 − s²/(s² + gamma)).
        let (batch, strength, gamma) = (sample(1, 1.0, 1.0).0, 4.0, 3.0);
        let chance = |rho: f64| 0.9 * 1.5 * rho / (rho + gamma);
        let (mut points, mut block) = (Points::default(), Similarities::default());
        let mut kors = Kors::new(gamma, 0.9, 0.5, Rng::new(0, 0));
        points.push(batch.rows().row(0));
        points.evaluate(KERNEL, batch.rows(), &mut block);
        kors.begin(&block);
        let noise = std::iter::repeat_with(|| kors.offer(0, strength).kept).flatten().next().unwrap();
        kors.keep(Joining { point: 0, at: 0, from: 0, noise }, &block);
        let squared_weight = strength / chance(strength);
        let expected = chance(strength * (1.0 - squared_weight / (squared_weight + gamma)));
        assert!((kors.offer(0, strength).probability - expected).abs() < 1e-12);
    }
}
