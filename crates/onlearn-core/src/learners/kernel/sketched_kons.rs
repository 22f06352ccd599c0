//! KONS with only a sample of the gradients in its curvature.
//!
//! With the sampled rows `Φ` and their curvatures `D`, Woodbury's formula gives
//! `alpha P = I − Φ (K + alpha D⁻¹)⁻¹ Φ'`, so the curvature is a [`Basis`] whose members have the noise `alpha / κ`.

use super::basis::{Basis, Joining, Projection};
use super::context::{Context, stream, take_matrix};
use super::function::squared_norm;
use super::kors::Kors;
use super::method::{Account, Method};
use super::newton::Newton;
use super::points::{Points, Similarities};
use super::recursion::is_takeable;
use crate::{Params, Result, Rows, StateReader, StateWriter, Task};
use onlearn_math::{Matrix, Rng, as_row_mut, axpy, dot, solve_lower_transposed};

pub struct SketchedKons {
    newton: Newton,
    alpha: f64,
    beta: f64,
    epsilon: f64,
    floor: f64,
    points: Points,
    /// For each output, a coefficient on each point.
    coefficients: Matrix,
    outputs: Vec<Output>,
    block: Similarities,
    projection: Projection,
}

#[derive(Clone)]
struct Output {
    curvature: Basis,
    kors: Kors,
    coins: Rng,
}

impl SketchedKons {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let mut learner = Self {
            newton: Newton::new(context, params)?,
            alpha: params.number("alpha"),
            beta: params.number("beta"),
            epsilon: params.number("epsilon"),
            floor: params.number("floor"),
            points: Points::default(),
            coefficients: Matrix::zeros(context.outputs, 0),
            outputs: Vec::new(),
            block: Similarities::default(),
            projection: Projection::default(),
        };
        (0..context.outputs).for_each(|_| learner.add_output(context));
        Ok(learner)
    }

    fn add_output(&mut self, context: &Context) {
        let coins = |stream: u64| Rng::new(context.seed, stream + self.outputs.len() as u64);
        let kors = Kors::new(self.alpha, self.beta, self.epsilon, coins(stream::SAMPLER));
        self.outputs.push(Output { curvature: Basis::default(), kors, coins: coins(stream::CURVATURE) });
    }

    /// Stores the rows that will be learned, with coefficients of zero, and returns each row's point.
    fn store(&mut self, context: &Context, rows: Rows<'_>) -> Result<Vec<Option<usize>>> {
        let mut stored = self.points.len();
        let mut bytes = self.account().memory;
        let mut points = Vec::new();
        for row in rows.iter() {
            let learned = row.weight > 0.0 && context.kernel.own(squared_norm(row)).is_some();
            points.push(learned.then_some(stored));
            stored += usize::from(learned);
            bytes += self.points.memory_with(row) - self.points.memory();
        }
        context.check_limit(stored, "support vectors")?;
        // Each factor may gain a row and a column for every row of the block, and is copied when it grows.
        let sides = self.outputs.iter().map(|output| output.curvature.len() + output.kors.len() + rows.len());
        context.reserve(bytes + sides.map(|side| 4 * side * (side + 4 * rows.len())).sum::<usize>(), 0, stored)?;
        rows.iter().zip(&points).filter(|(_, point)| point.is_some()).for_each(|(row, _)| self.points.push(row));
        self.coefficients.resize(context.outputs, stored);
        Ok(points)
    }
}

impl Method for SketchedKons {
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let points = self.store(context, rows)?;
        let Self { newton, alpha, floor, block, projection, .. } = self;
        self.points.evaluate(context.kernel, rows, block);
        if context.intercept {
            block.values.padded_mut().iter_mut().chain(&mut block.own).for_each(|value| *value += 1.0);
        }
        for (number, Output { curvature, kors, coins }) in self.outputs.iter_mut().enumerate() {
            curvature.project(block, 0, projection);
            kors.begin(block);
            let coefficients = self.coefficients.row_mut(number);
            // The block's moves within the span of the sample, which take one triangular solve at its end.
            let mut pending = vec![0.0; curvature.len()];
            for (at, row) in rows.iter().enumerate() {
                let raw = dot(coefficients, block.values.row(at))
                    + dot(&pending, &projection.coordinates(at)[..pending.len()]);
                scores[at * context.outputs + number] = newton.shown(raw);
                let Some(point) = points[at] else { continue };
                let mut gradient = newton.gradient(raw, context.signed_target(row.target, number), row.weight);
                let joining = |noise| Joining { point, at, from: at + 1, noise };
                let offer = kors.offer(at, gradient.curvature);
                if let Some(noise) = offer.kept.filter(|noise| noise.is_finite()) {
                    kors.keep(joining(noise), block);
                }
                let noise = *alpha / gradient.curvature;
                let sampled = coins.uniform() < offer.probability.max(*floor) && noise.is_finite();
                gradient.curvature = if sampled { gradient.curvature } else { 0.0 };
                let step = gradient.step(projection.residuals[at] / *alpha) / *alpha;
                if is_takeable(step, 1.0 + block.own[at]) {
                    coefficients[point] -= step;
                    pending.resize(curvature.len(), 0.0);
                    axpy(step, projection.coordinates(at), &mut pending);
                }
                if sampled && block.own[at] > 0.0 {
                    curvature.append(joining(noise), block, projection);
                }
            }
            pending.resize(curvature.len(), 0.0);
            solve_lower_transposed(curvature.lower().view(), as_row_mut(&mut pending).transpose());
            if pending.iter().all(|change| change.is_finite()) {
                curvature.members().zip(pending).for_each(|(point, change)| coefficients[point] += change);
            }
        }
        Ok(())
    }

    fn predict(&self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        for output in (0..context.outputs).filter(|_| context.intercept) {
            let intercept = self.coefficients.row(output).iter().sum();
            scores[output..].iter_mut().step_by(context.outputs).for_each(|score| *score = intercept);
        }
        self.points.add_scores(context.kernel, rows, self.coefficients.view(), scores);
        self.newton.show_all(scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        let copied = if context.task == Task::Binary { 2 } else { 1 };
        context.reserve(copied * self.account().memory, 0, self.points.len())?;
        if context.task == Task::Binary {
            self.outputs.push(self.outputs[0].clone());
        }
        self.add_output(context);
        context.add_class_row(&mut self.coefficients);
        Ok(())
    }

    fn account(&self) -> Account {
        let factors: usize = self.outputs.iter().map(|output| output.curvature.memory() + output.kors.memory()).sum();
        let memory = factors + self.points.memory() + self.coefficients.memory();
        Account { support: Some(self.points.len()), memory, ..self.newton.account() }
    }

    fn save(&self, out: &mut StateWriter) {
        self.newton.save(out);
        self.points.save(out);
        out.put("coefficients", &self.coefficients);
        for output in &self.outputs {
            output.curvature.save(out);
            output.kors.save(out);
            out.put("coins", &output.coins);
        }
    }

    fn load(&mut self, context: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.newton.load(state)?;
        self.points = Points::load(state, usize::MAX, context.max_memory)?;
        self.coefficients = take_matrix(state, "coefficients", context.outputs, self.points.len())?;
        for output in &mut self.outputs {
            output.curvature = Basis::load(state, self.points.len())?;
            output.kors.load(state, self.points.len())?;
            output.coins = state.take("coins")?;
        }
        Ok(())
    }
}
