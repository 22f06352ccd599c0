//! Gradient descent on a budget of support vectors, with a Fourier vector that takes in those that are dropped.

use super::context::{BLOCK, Context, take_matrix};
use super::descent::{Descent, add_all_products, add_products};
use super::fourier::{Fourier, Waves};
use super::method::{Account, Method};
use super::points::{Points, Similarities};
use crate::{Batch, Params, Result, Rows, StateReader, StateWriter};
use onlearn_math::{Matrix, axpy, scale};

pub struct DualSgd {
    descent: Descent,
    ridge: f64,
    budget: usize,
    merge: usize,
    rounds: u64,
    points: Points,
    /// For each output, a coefficient on each point.
    coefficients: Matrix,
    fourier: Fourier,
    /// For each output, weights on the Fourier features.
    weights: Matrix,
    block: Similarities,
    waves: Waves,
    dropped: Batch,
    dropped_waves: Waves,
}

impl DualSgd {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let (fourier, budget) = (Fourier::new(context, params.count("features"))?, params.count("budget"));
        Ok(Self {
            descent: Descent::new(context, params)?,
            ridge: params.number("ridge"),
            budget,
            merge: params.number_or_auto("merge").map_or(budget.div_ceil(5), |merge| merge as usize).min(budget + 1),
            rounds: 0,
            points: Points::default(),
            coefficients: Matrix::zeros(context.outputs, 0),
            weights: Matrix::zeros(context.outputs, fourier.len()),
            fourier,
            block: Similarities::default(),
            waves: Waves::default(),
            dropped: Batch::default(),
            dropped_waves: Waves::default(),
        })
    }

    fn scale(&mut self, factor: f64) {
        for matrix in [&mut self.coefficients, &mut self.weights, &mut self.descent.intercepts] {
            (0..matrix.rows()).for_each(|output| scale(factor, matrix.row_mut(output)));
        }
    }

    /// Moves the support vectors with the smallest coefficients into the Fourier vector.
    fn drop_smallest(&mut self, context: &Context, support: &mut Vec<usize>) {
        let size =
            |point| (0..context.outputs).map(|output| self.coefficients[(output, point)].abs()).fold(0.0, f64::max);
        // Under the hinge loss all coefficients are equal but for rounding, which must not decide: the oldest go first.
        let mut ranked: Vec<(f32, usize)> = support.iter().map(|&point| (size(point) as f32, point)).collect();
        ranked.select_nth_unstable_by(self.merge - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut dropped: Vec<usize> = ranked[..self.merge].iter().map(|&(_, point)| point).collect();
        dropped.sort_unstable();
        support.retain(|point| dropped.binary_search(point).is_err());
        for dropped in dropped.chunks(BLOCK) {
            self.dropped.clear();
            dropped.iter().for_each(|&point| self.dropped.push_row(self.points.rows(), point));
            self.fourier.embed(context, self.dropped.rows(), &mut self.dropped_waves);
            for (at, &point) in dropped.iter().enumerate() {
                for output in 0..context.outputs {
                    let coefficient = std::mem::take(&mut self.coefficients[(output, point)]);
                    axpy(coefficient, self.dropped_waves.features.row(at), self.weights.row_mut(output));
                }
            }
        }
    }
}

impl Method for DualSgd {
    /// All the block's rows become points at once, so that one product gives every kernel value. Those that are not
    /// support vectors at its end are then taken out.
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let first = self.points.len();
        let added: usize = rows.iter().map(|row| self.points.memory_with(row) - self.points.memory()).sum();
        context.reserve(self.account().memory + self.points.memory() + added, 0, first + rows.len())?;
        rows.iter().for_each(|row| self.points.push(row));
        self.coefficients.resize(context.outputs, self.points.len());
        self.points.evaluate(context.kernel, rows, &mut self.block);
        self.fourier.remember(rows);
        self.fourier.embed(context, rows, &mut self.waves);
        let mut support: Vec<usize> = (0..first).collect();
        for (at, scores) in scores.chunks_mut(context.outputs).enumerate() {
            let row = rows.row(at);
            add_products(&self.coefficients, self.block.values.row(at), scores);
            add_products(&self.weights, self.waves.features.row(at), scores);
            self.rounds = self.rounds.saturating_add(u64::from(row.weight > 0.0));
            self.descent.rate = 1.0 / (self.ridge * self.rounds as f64 + 2.0);
            let moves = self.descent.find_steps(context, row, 1.0, scores);
            if row.weight > 0.0 {
                self.scale(1.0 - self.descent.rate * self.ridge);
            }
            if moves {
                self.descent.move_intercepts(context);
                for (output, &step) in self.descent.steps.iter().enumerate() {
                    self.coefficients[(output, first + at)] = step;
                }
                support.push(first + at);
                if support.len() > self.budget {
                    self.drop_smallest(context, &mut support);
                }
            }
        }
        if support.len() < self.points.len() {
            self.coefficients =
                Matrix::from_fn(context.outputs, support.len(), |i, j| self.coefficients[(i, support[j])]);
            self.points = self.points.select(support);
        }
        Ok(())
    }

    fn predict(&self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        let mut waves = Waves::default();
        self.fourier.embed(context, rows, &mut waves);
        self.points.add_scores(context.kernel, rows, self.coefficients.view(), scores);
        add_all_products(&self.weights, &waves.features, scores);
        self.descent.add_intercepts(scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        context.reserve(self.account().memory, 0, self.points.len() + self.fourier.len())?;
        for matrix in [&mut self.coefficients, &mut self.weights, &mut self.descent.intercepts] {
            context.add_class_row(matrix);
        }
        Ok(())
    }

    fn account(&self) -> Account {
        let memory = self.points.memory() + self.coefficients.memory() + self.fourier.memory() + self.weights.memory();
        let mut account = Account { support: Some(self.points.len()), memory, ..self.descent.account() };
        account.chosen.insert("merge".to_owned(), (self.merge as f64).into());
        account
    }

    fn save(&self, out: &mut StateWriter) {
        self.descent.save(out);
        self.points.save(out);
        self.fourier.save(out);
        out.put("rounds", &self.rounds);
        out.put("coefficients", &self.coefficients);
        out.put("weights", &self.weights);
    }

    fn load(&mut self, context: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.descent.load(context, state)?;
        self.points = Points::load(state, self.budget, context.max_memory)?;
        self.fourier.load(state)?;
        self.rounds = state.take("rounds")?;
        self.coefficients = take_matrix(state, "coefficients", context.outputs, self.points.len())?;
        self.weights = take_matrix(state, "weights", context.outputs, self.fourier.len())?;
        Ok(())
    }
}
