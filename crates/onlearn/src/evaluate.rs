//! Running a model over files without learning.

use crate::dataset::no_labels;
use crate::metrics::Metrics;
use crate::predictions::PredictionWriter;
use crate::progress::Progress;
use crate::summary::Pass;
use crate::trained::horizon;
use crate::{Detail, Model, PredictOptions, Source, Summary};
use onlearn_core::{Error, Result, Task, text::quoted};
use onlearn_io::Purpose;
use std::path::Path;

impl Model {
    /// Scores the model on labelled data.
    pub fn test(&self, source: impl Into<Source>) -> Result<Summary> {
        self.test_with(source, &PredictOptions::default())
    }

    /// Scores the predictions that `options` ask for.
    pub fn test_with(&self, source: impl Into<Source>, options: &PredictOptions) -> Result<Summary> {
        let (source, state) = (source.into(), self.learned()?);
        let (mut progress, mut metrics) = (Progress::new(&self.runtime.control), Metrics::default());
        let task = state.trained.task();
        let mut reader = source.open(Some(state.schema.clone()), Purpose::Test, &self.runtime)?;
        while let Some(batch) = reader.next_batch()? {
            let rows = batch.rows().with_columns(&state.schema).at_horizon(horizon(options.fresh));
            state
                .trained
                .predict(rows, Detail::Probabilities, |at, outcome| metrics.record(task, outcome, batch.targets[at]));
            progress.show(reader.fraction(), metrics.rows(), Some((task, &metrics)));
        }
        let skipped_rows = reader.skipped_rows();
        if metrics.curve.rows() == 0 {
            return Err(no_labels(metrics.rows(), skipped_rows).at(source.name()));
        }
        if let [first, others @ ..] = &reader.schema().classes().names()[state.schema.classes().len()..] {
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let warning =
                format!("the model never saw the label {}{others}; such rows count as mistakes", quoted(first));
            self.runtime.control.warn(&warning);
        }
        let pass = Pass { skipped_rows, seconds: progress.seconds(), ..Pass::default() };
        Ok(Summary::new(&state.trained, reader.schema(), &metrics, &pass))
    }

    /// Writes a line for each row of `source` to `output`, where `-` is standard output. Labels are not needed.
    /// Rows from a pipe are answered as they arrive, and a skipped row gets an empty line. Returns the rows answered.
    pub fn write_predictions(
        &self,
        source: impl Into<Source>,
        detail: Detail,
        output: impl AsRef<Path>,
    ) -> Result<u64> {
        self.write_predictions_with(source, &PredictOptions::default().detail(detail), output)
    }

    /// Writes the predictions that `options` ask for.
    pub fn write_predictions_with(
        &self,
        source: impl Into<Source>,
        options: &PredictOptions,
        output: impl AsRef<Path>,
    ) -> Result<u64> {
        let detail = options.detail;
        let (source, state, output) = (source.into(), self.learned()?, output.as_ref());
        if detail == Detail::Probabilities {
            require_classes(state.trained.task())?;
        }
        source.refuse_as_output(output)?;
        let mut reader = source.open(Some(state.schema.clone()), Purpose::Predict, &self.runtime)?;
        let mut writer = PredictionWriter::create(output, source.is_rereadable(), detail)?;
        let (mut progress, mut rows) = (Progress::new(&self.runtime.control), 0);
        while reader.next_batch()?.is_some() {
            let mut gaps = reader.skipped_before();
            let batch = reader.batch().rows().with_columns(&state.schema).at_horizon(horizon(options.fresh));
            state.trained.predict(batch, detail, |at, outcome| {
                writer.push_gaps(&mut gaps, at);
                writer.push(outcome, state.classes());
            });
            writer.push_gaps(&mut gaps, usize::MAX);
            writer.flush()?;
            rows += reader.batch().len() as u64;
            progress.show(reader.fraction(), rows, None);
        }
        writer.finish()?;
        Ok(rows)
    }
}

pub(crate) fn require_classes(task: Task) -> Result<()> {
    match task {
        Task::Regression => Err(Error::usage("a regression model has no probabilities")),
        _ => Ok(()),
    }
}
