//! The Online Newton Step on the features themselves.

use super::context::Context;
use super::merging::{Merge, not_from_base};
use super::method::{Account, Method};
use super::newton::FullNewton;
use super::plain::Plain;
use crate::{Params, Result, Rows, StateReader, StateWriter, Weights};
use onlearn_math::Matrix;

pub struct Ons {
    plain: Plain,
    state: FullNewton,
    features: Matrix,
}

impl Ons {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        Ok(Self { plain: Plain::new(context), state: FullNewton::new(context, params)?, features: Matrix::default() })
    }
}

/// Checks the limits on `squares` matrices of that side.
fn make_room(context: &Context, squares: usize, side: usize) -> Result<()> {
    context.check_limit(side - context.constants(), "features")?;
    context.reserve(0, squares, side)
}

impl Method for Ons {
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let admitted = self.plain.admit(rows, |side| make_room(context, context.outputs, side));
        self.state.grow_to(self.plain.len());
        admitted?;
        self.features.reset(rows.len(), self.state.len());
        self.plain.fill(rows, &mut self.features);
        self.state.sweep(context, rows, &self.features, 0..rows.len(), scores);
        Ok(())
    }

    fn predict(&self, _: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        self.plain.add_scores(rows, |output| self.state.weights(output), scores);
        self.state.newton.show_all(scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        self.state.add_class(context, 0)
    }

    fn account(&self) -> Account {
        self.state.account()
    }

    fn save(&self, out: &mut StateWriter) {
        self.plain.save(out);
        self.state.save(out);
    }

    fn load(&mut self, _: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.plain.load(state)?;
        self.state.load(state, self.plain.len())
    }

    /// Weighs the two by their precisions.
    fn merge(&mut self, context: &Context, merge: Merge<'_>) -> Result<()> {
        let (theirs, mut plain, mut state) = (merge.theirs.method::<Self>()?, self.plain.clone(), self.state.clone());
        let room = |side| make_room(context, 2 * context.outputs + 6, side);
        room(plain.len())?;
        let map = plain.adopt(&theirs.plain, merge.alignment, room)?;
        state.grow_to(plain.len());
        state.newton.cover(&theirs.state.newton, merge.alignment.target);
        for output in 0..context.outputs {
            let mut total = state.outputs[output].information()?;
            for (sign, source) in merge.signed() {
                let other = source.method::<Self>()?;
                if !theirs.plain.extends(&other.plain) {
                    return Err(not_from_base());
                }
                let Some((from, conversion)) = source.output(context, output, merge.alignment) else { continue };
                let map = map.view().first_rows(other.plain.len());
                total.add(sign, &other.state.outputs[from].information()?, map, |_| (0, conversion));
            }
            state.outputs[output].restore(total)?;
        }
        (self.plain, self.state) = (plain, state);
        Ok(())
    }

    fn weights(&self, context: &Context) -> Option<Weights> {
        self.plain.by_index(context, |output| self.state.weights(output))
    }
}
