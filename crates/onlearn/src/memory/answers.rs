//! Full answers for rows in memory.

use crate::answers::Answerer;
use crate::model::State;
use crate::trained::horizon;
use crate::{Answer, Features, Model, PredictOptions, ReadOptions};
use onlearn_core::Result;

impl Model {
    /// What `options` ask about each row: its ids, probabilities, likeliest classes, interval and reasons.
    pub fn answers<'a>(&self, features: impl Into<Features<'a>>, options: &PredictOptions) -> Result<Vec<Answer>> {
        let (State { schema, trained }, features) = (self.ready()?, features.into().or_control(&self.runtime.control));
        let mut read = ReadOptions(features.options.clone());
        self.ask_for_copies(&mut read.0, options);
        let (features, references) =
            (features.options(&read).fresh(features.fresh || options.fresh), self.references());
        let answerer = Answerer { options, ids: &read.0.copied_ids, references: Some(&references) };
        answerer.check(trained, horizon(features.fresh), features.listener())?;
        let (copied, mut answers) = (features.copied(schema)?, Vec::with_capacity(features.rows()));
        self.each_step(&features, options.rows_a_step().min(super::ROWS_A_STEP), |rows| {
            let copied = copied.get(answers.len()..).unwrap_or_default();
            answerer.predict((trained, schema), rows, copied, |answer| answers.push(std::mem::take(answer)))
        })?;
        Ok(answers)
    }
}
