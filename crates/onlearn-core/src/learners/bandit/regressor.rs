//! Any registered regressor as a model of the rewards. It gives no variance.

use super::offer::{Estimate, Offer, combine};
use crate::data::affine::usable;
use crate::{Batch, Learner, Result};

/// Features are hashed into this many, which bounds the memory however many actions there are.
const BUCKETS: u64 = 1 << 18;
/// The seeds of the hashes of a context's features and of an action's.
const CONTEXT: u64 = 1;
const ACTION: u64 = 2;

pub struct Regressor {
    pub learner: Box<dyn Learner>,
    /// Whether the learner needs the products of the context with the action, as all but trees do.
    pub needs_products: bool,
}

impl Regressor {
    pub fn estimate(&self, offer: Offer<'_>) -> Vec<Estimate> {
        let mut means = vec![0.0; offer.keys.len()];
        self.learner.predict(self.rows(offer, f64::NAN).rows(), &mut means);
        means.into_iter().map(|mean| Estimate { mean, deviation: 0.0 }).collect()
    }

    pub fn learn(&mut self, chosen: Offer<'_>, reward: f64) -> Result<()> {
        self.learner.learn(self.rows(chosen, reward).rows(), &mut [0.0])
    }

    /// A row for each action.
    fn rows(&self, offer: Offer<'_>, reward: f64) -> Batch {
        let (context, mut rows, mut entries) = (offer.context.row(0), Batch::default(), Vec::new());
        let times_context = |key: u64, factor: f64| {
            context.entries().map(move |(index, value)| (combine(key, index as u64) % BUCKETS, factor * value))
        };
        for (action, &key) in offer.actions.iter().zip(offer.keys) {
            entries.clear();
            let features = action.entries().map(|(index, value)| (combine(ACTION, index as u64), value));
            for (key, value) in features.chain([(key, 1.0)]) {
                entries.push((key % BUCKETS, value));
                entries.extend(self.needs_products.then(|| times_context(key, value)).into_iter().flatten());
            }
            entries.extend((!self.needs_products).then(|| times_context(CONTEXT, 1.0)).into_iter().flatten());
            entries.sort_by_key(|&(bucket, _)| bucket);
            for run in entries.chunk_by(|a, b| a.0 == b.0) {
                rows.push(run[0].0 as u32, usable(run.iter().map(|&(_, value)| usable(value)).sum()));
            }
            rows.end_row(reward, 1.0);
        }
        rows
    }
}
