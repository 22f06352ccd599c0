//! Gradient descent on random Fourier features.

use super::context::{Context, take_matrix};
use super::descent::{Descent, add_all_products};
use super::fourier::{Fourier, Waves};
use super::merging::{Merge, different_embeddings};
use super::method::{Account, Method};
use crate::{Params, Result, Rows, StateReader, StateWriter};
use onlearn_math::{Matrix, axpy, scale};

pub struct Fogd {
    descent: Descent,
    fourier: Fourier,
    weights: Matrix,
    waves: Waves,
}

impl Fogd {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let fourier = Fourier::new(context, params.count("budget"))?;
        let weights = Matrix::zeros(context.outputs, fourier.len());
        Ok(Self { descent: Descent::new(context, params)?, fourier, weights, waves: Waves::default() })
    }
}

impl Method for Fogd {
    fn learn(&mut self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        self.fourier.remember(rows);
        self.fourier.embed(context, rows, &mut self.waves);
        for (at, scores) in scores.chunks_mut(context.outputs).enumerate() {
            self.descent.learn(context, rows.row(at), self.waves.features.row(at), &mut self.weights, scores);
        }
        Ok(())
    }

    fn predict(&self, context: &Context, rows: Rows<'_>, scores: &mut [f64]) {
        let mut waves = Waves::default();
        self.fourier.embed(context, rows, &mut waves);
        add_all_products(&self.weights, &waves.features, scores);
        self.descent.add_intercepts(scores);
    }

    fn add_class(&mut self, context: &Context) -> Result<()> {
        context.reserve(self.fourier.memory(), 0, self.fourier.len())?;
        context.add_class_row(&mut self.weights);
        context.add_class_row(&mut self.descent.intercepts);
        Ok(())
    }

    /// Averages the two by their rows.
    fn merge(&mut self, context: &Context, merge: Merge<'_>) -> Result<()> {
        let (theirs, alignment) = (merge.theirs.method::<Self>()?, merge.alignment);
        let same = context.has_same_waves(merge.theirs.context) && self.fourier.len() == theirs.fourier.len();
        if !(same && alignment.has_same_features() && alignment.target == Default::default()) {
            return Err(different_embeddings());
        }
        let pairs = [(&mut self.weights, &theirs.weights), (&mut self.descent.intercepts, &theirs.descent.intercepts)];
        for (ours, theirs) in pairs {
            for output in 0..context.outputs {
                let Some((from, conversion)) = merge.theirs.output(context, output, alignment) else { continue };
                scale(1.0 - merge.share, ours.row_mut(output));
                axpy(merge.share * conversion.factor, theirs.row(from), ours.row_mut(output));
            }
        }
        Ok(())
    }

    fn account(&self) -> Account {
        let memory = self.fourier.memory() + self.weights.memory();
        Account { support: Some(self.fourier.directions()), memory, ..self.descent.account() }
    }

    fn save(&self, out: &mut StateWriter) {
        self.descent.save(out);
        self.fourier.save(out);
        out.put("weights", &self.weights);
    }

    fn load(&mut self, context: &Context, state: &mut StateReader<'_>) -> Result<()> {
        self.descent.load(context, state)?;
        self.fourier.load(state)?;
        self.weights = take_matrix(state, "weights", context.outputs, self.fourier.len())?;
        Ok(())
    }
}
