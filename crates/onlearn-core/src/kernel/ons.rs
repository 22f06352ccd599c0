//! The Online Newton Step on the features themselves.

use super::columns::Columns;
use super::context::Context;
use super::method::{Account, Method};
use super::newton::FullNewton;
use crate::{Params, Result, Row, Rows, StateReader, StateWriter, Weights};
use onlearn_math::Matrix;

/// Coordinates that are a constant and then the features seen so far.
#[derive(Default)]
pub struct Plain {
    pub columns: Columns,
}

impl Plain {
    pub fn len(&self, context: &Context) -> usize {
        context.constants() + self.columns.len()
    }

    /// Gives coordinates to the new features of rows that are to be learned, if `allow` accepts their total.
    pub fn admit(&mut self, context: &Context, rows: Rows<'_>, allow: impl Fn(usize) -> Result<()>) -> Result<()> {
        for row in rows.iter().filter(|row| row.weight > 0.0) {
            let unseen = self.columns.unseen(row);
            if unseen > 0 {
                allow(self.len(context) + unseen)?;
                self.columns.admit(row.indices, usize::MAX);
            }
        }
        Ok(())
    }

    pub fn entries<'a>(&'a self, context: &Context, row: Row<'a>) -> impl Iterator<Item = (usize, f64)> + 'a {
        let constants = context.constants();
        let features = self.columns.usable_entries(row).map(move |(slot, value)| (constants + slot, value));
        (0..constants).map(|at| (at, 1.0)).chain(features)
    }

    pub fn score<'a>(
        &self,
        context: &Context,
        rows: Rows<'_>,
        weights: impl Fn(usize) -> &'a [f64],
        scores: &mut [f64],
    ) {
        for (row, scores) in rows.iter().zip(scores.chunks_mut(context.outputs)) {
            for (at, value) in self.entries(context, row) {
                scores.iter_mut().enumerate().for_each(|(output, score)| *score += value * weights(output)[at]);
            }
        }
    }

    /// The weights by feature index, if that many fit in memory.
    pub fn by_index<'a>(&self, context: &Context, weights: impl Fn(usize) -> &'a [f64]) -> Option<Weights> {
        let dimension = self.columns.indices().iter().max().map_or(0, |&index| index as usize + 1);
        context.reserve(dimension.saturating_mul(8 * context.outputs), 0, 0).ok()?;
        let mut all = Weights::default();
        for output in 0..context.outputs {
            let ((constant, features), mut spread) =
                (weights(output).split_at(context.constants()), vec![0.0; dimension]);
            self.columns.indices().iter().zip(features).for_each(|(&index, &weight)| spread[index as usize] = weight);
            all.weights.push(spread);
            all.intercepts.push(constant.first().copied().unwrap_or(0.0));
        }
        Some(all)
    }
}

pub struct Ons {
    plain: Plain,
    state: FullNewton,
    limit: usize,
    features: Matrix,
}

impl Ons {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let state = FullNewton::new(context, params)?;
        Ok(Self { plain: Plain::default(), state, limit: params.count("limit"), features: Matrix::default() })
    }
}

impl Method for Ons {
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let admitted = self.plain.admit(context, rows, |side| {
            context.check_limit(side - context.constants(), "features")?;
            context.reserve(0, context.outputs, side)
        });
        self.state.grow_to(self.plain.len(context));
        admitted?;
        self.features.reset(rows.len(), self.state.len());
        for (at, row) in rows.iter().enumerate() {
            let features = self.features.row_mut(at);
            self.plain.entries(context, row).for_each(|(at, value)| features[at] = value);
        }
        self.state.sweep(context, rows, &self.features, 0..rows.len(), scores);
        Ok(())
    }

    fn predict(&self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        self.plain.score(context, rows, |output| self.state.weights(output), scores);
        self.state.newton.show_all(scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        self.state.add_class(context, 0)
    }

    fn account(&self) -> Account {
        self.state.account()
    }

    fn save(&self, out: &mut StateWriter) {
        self.plain.columns.save(out);
        self.state.save(out);
    }

    fn load(&mut self, context: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.plain.columns = Columns::load(state, self.limit)?;
        self.state.load(state, self.plain.len(context))
    }

    fn weights(&self, context: &Context) -> Option<Weights> {
        self.plain.by_index(context, |output| self.state.weights(output))
    }
}
