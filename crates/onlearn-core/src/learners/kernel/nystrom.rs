//! The Nyström embedding: a row's coordinates in the span of a dictionary that grows.

use super::basis::{Basis, Joining, Projection};
use super::context::Context;
use super::function::Kernel;
use super::points::{Points, Similarities};
use crate::{Params, Result, Rows, StateReader, StateWriter};
use onlearn_math::{Matrix, solve_lower_transposed};
use std::sync::OnceLock;

/// A row with less than this share of itself outside the dictionary's span is dependent on it.
pub const DEPENDENT: f64 = 1e-10;

#[derive(Clone, Default)]
pub struct Nystrom {
    /// The dictionary's points, and any others that a sampler keeps.
    pub points: Points,
    pub basis: Basis,
    /// The block that was last embedded.
    pub block: Similarities,
    pub projection: Projection,
    /// The learner's weights as coefficients on the points, which spare each prediction a triangular solve.
    /// There is one for each horizon.
    coefficients: [OnceLock<Matrix>; 2],
}

/// When a row enters the dictionary.
#[derive(Clone, Copy)]
pub struct Admission {
    pub budget: usize,
    pub tolerance: f64,
}

impl Admission {
    pub fn of(params: &Params) -> Self {
        Self { budget: params.count("budget"), tolerance: params.number("tolerance") }
    }
}

impl Nystrom {
    pub fn len(&self) -> usize {
        self.basis.len()
    }

    /// Whether the first of these coordinates are those of `other`, given the same kernel.
    pub fn extends(&self, other: &Self) -> bool {
        self.points.extends(&other.points) && self.basis.members().take(other.len()).eq(other.basis.members())
    }

    /// Embeds a block that is about to be learned, after `lead` columns of zeros.
    pub fn embed(&mut self, kernel: Kernel, rows: Rows<'_>, lead: usize) {
        self.forget_weights();
        self.points.evaluate(kernel, rows, &mut self.block);
        self.basis.project(&self.block, lead, &mut self.projection);
    }

    /// The coordinates of rows, after `lead` columns of zeros.
    pub fn coordinates(&self, kernel: Kernel, rows: Rows<'_>, lead: usize) -> Matrix {
        let (mut block, mut projection) = Default::default();
        self.points.evaluate(kernel, rows, &mut block);
        self.basis.project(&block, lead, &mut projection);
        projection.features
    }

    /// Whether more than `tolerance` of row `at` of the block lies outside the span.
    pub fn is_novel(&self, at: usize, tolerance: f64) -> bool {
        self.projection.residuals[at] > tolerance.max(DEPENDENT * self.block.own[at])
    }

    /// Adds row `at` of the block. The rows from `from` on gain its coordinate.
    pub fn add(&mut self, kernel: Kernel, rows: Rows<'_>, at: usize, from: usize) {
        let point = self.points.adopt(kernel, rows, at, from, &mut self.block);
        self.basis.append(Joining { point, at, from, noise: 0.0 }, &self.block, &mut self.projection);
    }

    /// Adds each novel row of the block in turn, so that every row is left with the coordinates that it would have
    /// had alone. `squares` is how many matrices as large as the Gram matrix the learner holds.
    pub fn admit(&mut self, context: &Context, rows: Rows<'_>, admission: Admission, squares: usize) -> Result<()> {
        for at in 0..rows.len() {
            if self.len() < admission.budget && rows.weights()[at] > 0.0 && self.is_novel(at, admission.tolerance) {
                self.make_room(context, rows, at, squares)?;
                self.add(context.kernel, rows, at, at);
            }
        }
        Ok(())
    }

    /// Checks the limits on taking row `at` of the block as one more point.
    pub fn make_room(&self, context: &Context, rows: Rows<'_>, at: usize, squares: usize) -> Result<()> {
        context.check_limit(self.points.len() + 1, "support vectors")?;
        let side = self.points.len().max(self.projection.features.cols()) + 1;
        context.reserve(self.points.memory_with(rows.row(at)), squares, side)
    }

    /// Adds the scores that `weights` give, which have a row for each output and must be the same until the next
    /// [`Self::embed`].
    pub fn add_scores(&self, kernel: Kernel, rows: Rows<'_>, weights: impl FnOnce() -> Matrix, scores: &mut [f64]) {
        let coefficients = self.coefficients[rows.horizon() as usize].get_or_init(|| {
            let mut weights = weights();
            solve_lower_transposed(self.basis.lower().view(), weights.view_mut().transpose());
            let mut coefficients = Matrix::zeros(weights.rows(), self.points.len());
            for (member, point) in self.basis.members().enumerate() {
                (0..weights.rows()).for_each(|output| coefficients[(output, point)] = weights[(output, member)]);
            }
            coefficients
        });
        self.points.add_scores(kernel, rows, coefficients.view(), scores);
    }

    /// To be called when the weights change other than by learning a block.
    pub fn forget_weights(&mut self) {
        self.coefficients = Default::default();
    }

    pub fn memory(&self) -> usize {
        self.points.memory() + self.basis.memory()
    }

    pub fn save(&self, out: &mut StateWriter) {
        self.points.save(out);
        self.basis.save(out);
    }

    pub fn load(context: &Context, state: &mut StateReader<'_>, most: usize) -> Result<Self> {
        let points = Points::load(state, most, context.max_memory)?;
        Ok(Self { basis: Basis::load(state, points.len())?, points, ..Self::default() })
    }
}
