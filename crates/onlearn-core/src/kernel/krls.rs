//! Kernel recursive least squares.
//!
//! The coordinates are a constant, then the linear part, then the dictionary's. A classifier keeps one more output
//! than it shows, for a class that has never occurred: a late class starts from it, as if it had been there all along.

use super::columns::Columns;
use super::context::Context;
use super::method::{Account, Method};
use super::nystrom::{Admission, Nystrom};
use super::recursion::{Recursion, Scratch};
use crate::{Params, Result, Row, Rows, StateReader, StateWriter, Task};
use onlearn_math::Matrix;

/// The linear part covers this many features: the first to occur.
pub const LINEAR_FEATURES: usize = 512;

pub struct Krls {
    admission: Admission,
    /// What a feature is multiplied by in the linear part; 0 if there is none.
    slope: f64,
    columns: Columns,
    dictionary: Nystrom,
    recursion: Recursion,
    scratch: Scratch,
}

impl Krls {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let outputs = context.outputs + usize::from(context.task != Task::Regression);
        Ok(Self {
            admission: Admission::of(params),
            slope: params.number("linear").sqrt(),
            columns: Columns::default(),
            dictionary: Nystrom::default(),
            recursion: Recursion::new(outputs, context.constants(), 1.0 / params.number("ridge")),
            scratch: Scratch::default(),
        })
    }

    fn most_columns(&self) -> usize {
        if self.slope > 0.0 { LINEAR_FEATURES } else { 0 }
    }

    /// The number of coordinates before the dictionary's.
    fn lead(&self, context: &Context) -> usize {
        context.constants() + self.columns.len()
    }

    fn admit_features(&mut self, context: &Context, rows: Rows<'_>) -> Result<()> {
        let most = self.most_columns();
        for row in rows.iter().filter(|row| row.weight > 0.0) {
            let room = most - self.columns.len();
            let count = if room == 0 { 0 } else { self.columns.unseen(row).min(room) };
            if count > 0 {
                context.reserve(self.dictionary.memory(), 1, self.recursion.len() + count)?;
                self.recursion.insert(self.lead(context), count);
                self.columns.admit(row.indices, most);
            }
        }
        Ok(())
    }
}

/// The nonzero coordinates of a row before the dictionary's.
fn lead_entries<'a>(
    context: &Context,
    columns: &'a Columns,
    slope: f64,
    row: Row<'a>,
) -> impl Iterator<Item = (usize, f64)> + 'a {
    let constants = context.constants();
    let linear = (slope > 0.0).then(|| columns.usable_entries(row)).into_iter().flatten();
    (0..constants).map(|at| (at, 1.0)).chain(linear.map(move |(slot, value)| (constants + slot, slope * value)))
}

impl Method for Krls {
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        self.admit_features(context, rows)?;
        let lead = self.lead(context);
        self.dictionary.embed(context.kernel, rows, lead);
        let admitted = self.dictionary.admit(context, rows, self.admission, 2);
        self.recursion.grow_to(lead + self.dictionary.len());
        admitted?;
        let features = &mut self.dictionary.projection.features;
        for (at, row) in rows.iter().enumerate() {
            let front = features.row_mut(at);
            lead_entries(context, &self.columns, self.slope, row).for_each(|(at, value)| front[at] = value);
        }
        let (outputs, targets, weights) = (context.outputs, rows.targets(), rows.weights());
        self.recursion.sweep(features, 0..rows.len(), &mut self.scratch, &mut |at, raw, variance, steps| {
            scores[at * outputs..][..outputs].copy_from_slice(&raw[..outputs]);
            let gain = 1.0 / (1.0 / weights[at] + variance);
            for (output, step) in steps.iter_mut().enumerate() {
                *step = if weights[at] > 0.0 { gain * (raw[output] - context.goal(targets[at], output)) } else { 0.0 };
            }
            weights[at]
        });
        Ok(())
    }

    fn predict(&self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        let weights = &self.recursion.weights;
        for (row, scores) in rows.iter().zip(scores.chunks_mut(context.outputs)) {
            for (at, value) in lead_entries(context, &self.columns, self.slope, row) {
                scores.iter_mut().enumerate().for_each(|(output, score)| *score += value * weights[(output, at)]);
            }
        }
        let shown = weights.view().submatrix(0, self.lead(context), context.outputs, self.dictionary.len());
        self.dictionary.add_scores(context.kernel, rows, || Matrix::copy_of(shown), scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        context.reserve(self.account().memory + self.recursion.weights.memory(), 0, 0)?;
        let weights = &mut self.recursion.weights;
        let absent = weights.row(context.outputs).to_vec();
        weights.resize(context.outputs, absent.len());
        context.add_class_row(weights);
        weights.row_mut(context.more_outputs() - 1).copy_from_slice(&absent);
        weights.push_row(&absent);
        self.dictionary.forget_weights();
        Ok(())
    }

    fn account(&self) -> Account {
        Account {
            support: Some(self.dictionary.len()),
            memory: self.columns.memory() + self.dictionary.memory() + self.recursion.memory(),
            restarted: self.recursion.restarted,
            ..Account::default()
        }
    }

    fn save(&self, out: &mut StateWriter) {
        self.columns.save(out);
        self.dictionary.save(out);
        self.recursion.save(out);
    }

    fn load(&mut self, context: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.columns = Columns::load(state, self.most_columns())?;
        self.dictionary = Nystrom::load(context, state, self.admission.budget)?;
        self.recursion.load(state, self.lead(context) + self.dictionary.len())
    }
}
