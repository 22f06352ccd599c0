//! The Online Newton Step with its curvature in a Frequent Directions sketch.

use super::context::{Context, negate, take_matrix};
use super::method::{Account, Method};
use super::newton::Newton;
use super::plain::Plain;
use super::recursion::is_takeable;
use crate::state::require;
use crate::{Params, Result, Rows, StateReader, StateWriter, Task, Weights};
use onlearn_math::{Matrix, add_product, as_row, as_row_mut, axpy, dot, eigen, product};
use onlearn_math::{solve_lower, solve_lower_transposed};

/// Woodbury's formula subtracts, so it resolves no variance under this share of the prior's.
const LEAST_SHARE: f64 = 1e-12;
/// A row of the sketch is at most this many times `alpha` in squared length, so that its Gram matrix stays finite.
const LONGEST_ROW: f64 = 1e200;

pub struct SketchedOns {
    plain: Plain,
    newton: Newton,
    alpha: f64,
    kept: usize,
    outputs: Vec<Output>,
    entries: Vec<(usize, f64)>,
    solved: Vec<f64>,
}

/// The covariance is `(alpha I + S'S)⁻¹`.
#[derive(Clone, Default)]
struct Output {
    weights: Vec<f64>,
    /// `S`.
    sketch: Matrix,
    /// The Cholesky factor of `alpha I + S S'`.
    lower: Matrix,
    /// Multiples of the sketch's rows that are still to be added to the weights; empty between blocks. Putting them
    /// off keeps a sparse row's cost in proportion to its nonzeros.
    pending: Vec<f64>,
}

impl Output {
    fn grow_to(&mut self, coordinates: usize) {
        self.weights.resize(coordinates, 0.0);
        self.sketch.resize(self.sketch.rows(), coordinates);
    }

    /// Appends the row `scale · x`. `solved` is `lower⁻¹ S x`, and `residual` what it leaves of `‖x‖²`.
    fn append(&mut self, entries: &[(usize, f64)], scale: f64, solved: &[f64], residual: f64, alpha: f64) {
        let size = self.sketch.rows();
        self.sketch.resize(size + 1, self.weights.len());
        entries.iter().for_each(|&(at, value)| self.sketch[(size, at)] = scale * value);
        self.lower.resize(size + 1, size + 1);
        axpy(scale, solved, &mut self.lower.row_mut(size)[..size]);
        self.lower[(size, size)] = (alpha + scale * scale * residual).sqrt();
    }

    fn settle(&mut self) {
        let moved = self.sketch.view().first_rows(self.pending.len());
        add_product(as_row_mut(&mut self.weights), 1.0, as_row(&self.pending), moved);
        self.pending.clear();
    }

    /// Keeps the top `kept` singular directions, less the next one's square.
    fn shrink(&mut self, kept: usize, alpha: f64) {
        let size = self.sketch.rows();
        self.settle();
        let mut gram = product(self.lower.view(), self.lower.view().transpose());
        (0..size).for_each(|i| gram[(i, i)] -= alpha);
        let (squares, mut vectors) = eigen(&gram).unwrap_or_else(|| (vec![0.0; size], Matrix::zeros(size, size)));
        self.lower = Matrix::zeros(kept, kept);
        for (i, &square) in squares[..kept].iter().enumerate() {
            let left = (square - squares[kept].max(0.0)).max(0.0);
            let scale = if left > 0.0 { (left / square).sqrt() } else { 0.0 };
            vectors.row_mut(i).iter_mut().for_each(|entry| *entry *= scale);
            self.lower[(i, i)] = (alpha + left).sqrt();
        }
        let shrunk = product(vectors.view().first_rows(kept), self.sketch.view());
        self.sketch.resize(kept, shrunk.cols());
        (0..kept).for_each(|i| self.sketch.row_mut(i).copy_from_slice(shrunk.row(i)));
    }
}

impl SketchedOns {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let mut output = Output::default();
        output.grow_to(context.constants());
        Ok(Self {
            plain: Plain::new(context),
            newton: Newton::new(context, params)?,
            alpha: params.number("alpha"),
            kept: params.count("sketch"),
            outputs: vec![output; context.outputs],
            entries: Vec::new(),
            solved: Vec::new(),
        })
    }
}

fn reserve(context: &Context, outputs: usize, kept: usize, coordinates: usize) -> Result<()> {
    let entries = coordinates.saturating_mul((2 * kept + 1) * outputs + kept);
    context.reserve(entries.saturating_mul(10), outputs + 3, 2 * kept)
}

impl Method for SketchedOns {
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let Self { plain, newton, alpha, kept, outputs, entries, solved } = self;
        let admitted = plain.admit(rows, |size| reserve(context, context.outputs, *kept, size));
        outputs.iter_mut().for_each(|output| output.grow_to(plain.len()));
        admitted?;
        for (row, scores) in rows.iter().zip(scores.chunks_mut(context.outputs)) {
            entries.clear();
            entries.extend(plain.entries(row));
            let times_row = |vector: &[f64]| entries.iter().map(|&(at, value)| value * vector[at]).sum::<f64>();
            let norm: f64 = entries.iter().map(|(_, value)| value * value).sum();
            for (number, output) in outputs.iter_mut().enumerate() {
                let size = output.sketch.rows();
                solved.clear();
                solved.extend((0..size).map(|i| times_row(output.sketch.row(i))));
                let raw = times_row(&output.weights) + dot(&output.pending, &solved[..output.pending.len()]);
                scores[number] = newton.shown(raw);
                let gradient = newton.gradient(raw, context.signed_target(row.target, number), row.weight);
                if gradient.is_zero() || norm == 0.0 {
                    continue;
                }
                solve_lower(output.lower.view(), as_row_mut(solved).transpose());
                let residual = (norm - dot(solved, solved)).max(LEAST_SHARE * norm);
                let step = gradient.step(residual / *alpha) / *alpha;
                let scale = gradient.curvature.min(LONGEST_ROW * *alpha / norm).sqrt();
                if !(dot(solved, solved) <= 2.0 * norm && is_takeable(step, norm.sqrt())) {
                    continue;
                }
                if scale > 0.0 && scale.is_finite() {
                    output.append(entries, scale, solved, residual, *alpha);
                }
                solve_lower_transposed(output.lower.view().part(0..size, 0..size), as_row_mut(solved).transpose());
                entries.iter().for_each(|&(at, value)| output.weights[at] -= step * value);
                output.pending.resize(size, 0.0);
                axpy(step, solved, &mut output.pending);
                if output.sketch.rows() == 2 * *kept {
                    output.shrink(*kept, *alpha);
                }
            }
        }
        outputs.iter_mut().for_each(Output::settle);
        Ok(())
    }

    fn predict(&self, _: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        self.plain.add_scores(rows, |output| &self.outputs[output].weights, scores);
        self.newton.show_all(scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        reserve(context, context.more_outputs(), self.kept, self.plain.len())?;
        if context.task == Task::Binary {
            self.outputs.push(self.outputs[0].clone());
            negate(&mut self.outputs[0].weights);
        }
        let mut added = Output::default();
        added.grow_to(self.plain.len());
        self.outputs.push(added);
        Ok(())
    }

    fn account(&self) -> Account {
        let memory = self.outputs.iter().map(|output| (2 * self.kept + 1) * 8 * output.weights.len()).sum();
        Account { memory, ..self.newton.account() }
    }

    fn save(&self, out: &mut StateWriter) {
        self.plain.save(out);
        self.newton.save(out);
        for output in &self.outputs {
            out.put("sketch", &(&output.weights, &output.sketch));
            out.put("factor", &output.lower);
        }
    }

    fn load(&mut self, context: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.plain.load(state)?;
        self.newton.load(state)?;
        let coordinates = self.plain.len();
        reserve(context, context.outputs, self.kept, coordinates)?;
        for output in &mut self.outputs {
            let (weights, sketch): (Vec<f64>, Matrix) = state.take("sketch")?;
            let lower = take_matrix(state, "factor", sketch.rows(), sketch.rows())?;
            let valid = (weights.len(), sketch.cols()) == (coordinates, coordinates)
                && sketch.rows() < 2 * self.kept
                && weights.iter().all(|weight| weight.is_finite())
                && (0..lower.rows()).all(|i| lower[(i, i)] > 0.0);
            require(valid, "a sketch is invalid")?;
            *output = Output { weights, sketch, lower, pending: Vec::new() };
        }
        Ok(())
    }

    fn weights(&self, context: &Context) -> Option<Weights> {
        self.plain.by_index(context, |output| &self.outputs[output].weights)
    }
}
