//! A model knows its last rows best, so a sorted table would leave a poor one. Such a table is learned again, in a random order.

use super::feed::InMemory;
use super::order::{Earlier, OrderWatch, has_own_state};
use super::training::{Answers, End, Run};
use crate::metrics::KeptMetrics;
use crate::model::{ColumnsVersion, Saved, State, Trained};
use crate::{Dataset, Features, Labels, Model, Runtime, TrainOptions};
use onlearn_core::options::{SHUFFLE, TIME};
use onlearn_core::{Control, Error, ErrorKind, Result};
use onlearn_io::Schema;

impl Model {
    /// Learns a whole table, as [`Model::learn`] does. But where the rows are sorted by their label or, for a new model,
    /// by a column that is no time, it learns them in a random order, as [`Model::train`] does with a file.
    pub fn fit<'a>(&mut self, features: impl Into<Features<'a>>, labels: Labels<'_>) -> Result<()> {
        let control = self.runtime.control.clone();
        self.learn_unsorted(&features.into().or_control(&control), &labels)?;
        self.conclude()
    }

    fn learn_unsorted(&mut self, features: &Features<'_>, labels: &Labels<'_>) -> Result<()> {
        let mut watch = self.order_watch(false);
        self.learn_all(features, labels, watch.as_mut().map(|watch| &mut watch.outline))?;
        watch.map_or(Ok(()), |watch| self.reorder_arrays(watch, (features, labels), 1))
    }

    pub(super) fn conclude(&mut self) -> Result<()> {
        self.columns_version = ColumnsVersion::new();
        self.state.as_mut().map_or(Ok(()), |state| state.trained.conclude())
    }

    /// For Python's `partial_fit`: as [`Model::learn`], but a large batch with sorted labels is learned in a random order.
    #[doc(hidden)]
    pub fn fit_part<'a>(&mut self, features: impl Into<Features<'a>>, labels: Labels<'_>) -> Result<()> {
        let control = self.runtime.control.clone();
        let features = features.into().or_control(&control);
        if labels.are_many_and_sorted() {
            return self.learn_unsorted(&features, &labels);
        }
        let looks_sorted = |model: &Self| model.kept.as_deref().is_some_and(KeptMetrics::looks_sorted);
        let is_known = features.rows() == 1 || looks_sorted(self);
        self.learn_all(&features, &labels, None)?;
        if !is_known && looks_sorted(self) && self.learned()?.schema.time_column().is_none() {
            features.listener().warn(
                "the batches look sorted by their label, which leaves a poor model; unless that is their order in time, shuffle the rows first",
            );
        }
        Ok(())
    }

    pub(super) fn reorder_arrays(
        &mut self,
        watch: OrderWatch,
        (features, labels): (&Features<'_>, &Labels<'_>),
        passes: usize,
    ) -> Result<()> {
        self.reorder(watch, (1, passes), features.listener(), &mut |_, _, schema, runtime| {
            Dataset::of_arrays_onto(&features.control(&runtime.control), labels, schema, runtime)
        });
        features.listener().check()
    }

    /// If the rows were sorted, puts a model that has had them in a random order in this one's place. `portion` gives
    /// each portion of them by its number. Returns whether it did.
    pub(super) fn reorder(
        &mut self,
        mut watch: OrderWatch,
        (portions, passes): (usize, usize),
        control: &Control,
        portion: &mut dyn FnMut(&mut OrderWatch, usize, Schema, &Runtime) -> Result<Dataset>,
    ) -> bool {
        let Some(state) = &mut self.state else { return false };
        let algorithm = &state.trained.settings.algorithm;
        if matches!(watch.earlier, Earlier::New) {
            watch.outline.tell_of_leak(&state.schema, control);
        }
        let Some(key) = watch.sorted_by(&state.schema).filter(|_| algorithm.is_online()) else { return false };
        let runtime = self.runtime.clone().control(control.muted());
        let relearned = match (std::mem::take(&mut watch.earlier), algorithm.is_built_in()) {
            (_, false) => Err(has_own_state()),
            (Earlier::NotSaved(error), _) => Err(error),
            (earlier, _) => {
                let data = |number, schema| portion(&mut watch, number, schema, &runtime);
                state.relearn(earlier, (portions, passes), data, &runtime)
            }
        };
        self.columns_version = ColumnsVersion::new();
        match &relearned {
            Ok(()) => control.notice(&format!(
                "the rows are sorted by {key}, so the model has learned them anew in a random order; if their order is that of time, give {TIME}"
            )),
            Err(error) => control.warn(&format!(
                "the rows are sorted by {key}, which leaves a poor model, and could not be learned anew ({}); use {SHUFFLE}",
                if error.kind() == ErrorKind::Limit { "they are too many to hold" } else { error.message() }
            )),
        }
        self.kept.iter_mut().for_each(|kept| kept.is_reordered = relearned.is_ok());
        relearned.is_ok()
    }
}

impl KeptMetrics {
    fn looks_sorted(&self) -> bool {
        !self.is_reordered && (self.metrics.classification.looks_sorted() || self.metrics.regression.looks_sorted())
    }
}

impl State {
    /// After an error the model is as it was.
    fn relearn(
        &mut self,
        earlier: Earlier,
        sizes: (usize, usize),
        portion: impl FnMut(usize, Schema) -> Result<Dataset>,
        runtime: &Runtime,
    ) -> Result<()> {
        let sorted = Saved::new(&self.trained, runtime)?;
        self.learn_portions(earlier, sizes, portion, runtime).or_else(|error| {
            sorted.restore(&mut self.trained, runtime)?;
            self.trained.settle_decision(self.schema.classes()).and(Err(error))
        })
    }

    fn learn_portions(
        &mut self,
        earlier: Earlier,
        (portions, passes): (usize, usize),
        mut portion: impl FnMut(usize, Schema) -> Result<Dataset>,
        runtime: &Runtime,
    ) -> Result<()> {
        let Self { schema, trained } = self;
        let (settings, ids, is_scale_chosen) = (trained.settings.clone(), trained.ids.clone(), trained.is_scale_chosen);
        let options = TrainOptions::default().shuffle(settings.recipe.seed).passes(passes);
        let mut data = portion(0, schema.clone())?;
        match earlier {
            Earlier::Saved(earlier) => earlier.restore(trained, runtime)?,
            _ => *trained = Trained::new(&settings, data.shape(settings.recipe.scale), data.classes().len(), runtime)?,
        }
        trained.know_classes(data.classes().len())?;
        (trained.ids, trained.is_scale_chosen) = (ids, is_scale_chosen);
        for next in 1..=portions {
            let mut run = Run::new(&options, None, &[], Answers::Dropped, runtime);
            run.is_admitted = true;
            let end = run.repeat(|run| run.pass_over(trained, &mut InMemory::new(&data, options.shuffle, run.pass)))?;
            if end == End::Interrupted {
                return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
            }
            // A second reading counts each rare value twice. It adds features only where a column changed its type.
            if data.features() > schema.features() {
                schema.clone_from(&data.schema);
            }
            if next < portions {
                drop(data);
                data = portion(next, schema.clone())?;
            }
        }
        Ok(())
    }
}
