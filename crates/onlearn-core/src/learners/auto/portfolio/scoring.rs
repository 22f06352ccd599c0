//! From a row to the members' scores, and from those to the portfolio's.

use super::{LARGEST_INPUT, MOST_LEAD, Portfolio, Record, Scratch, Tabular};
use crate::contract::loss::{sigmoid, signed_target};
use crate::learners::auto::members::View;
use crate::learners::auto::mixer::{BASE, FITTED, HISTORY, Mixer, STREAMING};
use crate::learners::auto::newton::Newton;
use crate::learners::auto::streaming::Streaming;
use crate::learners::boost;
use crate::stages::arrange;
use crate::{Affine, Horizon, Rows, Task};

/// How many of its usual errors a member may stray from the leader.
const FARTHEST: f64 = 4.0;

impl Portfolio {
    /// The input of the trees, while they are a member.
    pub(super) fn trees(&self) -> Option<usize> {
        self.streaming.active().find(|member| member.1 == View::Input).map(|member| member.0)
    }

    /// Puts the one row of `input` into `scratch.row` by its slots, which are in `scratch.order`. A time is never extrapolated: it is held within
    /// those seen, and a clock's is left out.
    #[inline]
    pub(super) fn renumber(&self, input: Rows<'_>, label: (f64, f64), Scratch { order, row, .. }: &mut Scratch) {
        arrange(&self.slots, input, 0, label, order, row);
        for (feature, timeline) in self.streaming.fields.iter().flat_map(|fields| fields.times()) {
            let number = self.slots.number(feature);
            let Ok(at) = row.indices.binary_search(&number) else { continue };
            row.values[at] = timeline.clamp(row.values[at]);
            if timeline.is_clock() || row.values[at] == 0.0 {
                row.indices.remove(at);
                row.values.remove(at);
                row.ends[0] -= 1;
                row.missing.insert(row.missing.partition_point(|cell| cell.1 < number), (0, number));
            }
        }
    }

    /// Adds the inputs of `mixer` that are not members' scores, and brings all to one scale. `scale` is the target's.
    #[inline(always)]
    pub(super) fn complete(
        &self,
        mixer: &Mixer,
        fitted: &[Option<Newton>],
        scale: Affine,
        inputs: &mut [f64],
        outputs: usize,
    ) {
        let (Record { labels, last_target, last_scores, .. }, task) = (&self.record, self.setup.shape.task);
        for &input in mixer.active() {
            let scores = &mut inputs[input * outputs..][..outputs];
            if FITTED.contains(&input) && fitted[input - FITTED.start].is_none() {
                scores.fill(0.0);
                continue;
            }
            match task {
                Task::Regression if input == BASE => scores[0] = 0.0,
                _ if input == BASE => labels.prior_scores(task, scores),
                Task::Regression if input == HISTORY.start => scores[0] = *last_target,
                _ if input == HISTORY.start => {
                    (0..outputs).for_each(|output| scores[output] = signed_target(task, *last_target, output));
                }
                _ if HISTORY.contains(&input) => scores.copy_from_slice(last_scores),
                _ => {}
            }
            if task == Task::Regression
                && input != BASE
                && (input < STREAMING || self.streaming.member(input).view == View::Input)
            {
                scores[0] = scale.apply(scores[0]);
            }
            scores.iter_mut().for_each(|score| {
                *score = if score.is_nan() { 0.0 } else { score.clamp(-LARGEST_INPUT, LARGEST_INPUT) }
            });
        }
    }

    /// The mixture for the next row, on the target's scale.
    #[inline(always)]
    pub(super) fn mix(&self, scale: Affine, inputs: &mut [f64], mixed: &mut [f64]) {
        self.complete(&self.mixer, &self.fitted.members, scale, inputs, mixed.len());
        // Without kernels the mixture stays linear, so that it has weights.
        if self.setup.shape.task == Task::Regression && self.kernels {
            self.mixer.clamp_to(self.mixer.leader(), FARTHEST, inputs);
        }
        self.mixer.mix(inputs, mixed);
    }

    pub(super) fn least_score(&self) -> f64 {
        let is_positive = self.setup.shape.task == Task::Regression
            && self.tabular.as_ref().is_some_and(|tabular| !tabular.has_negative);
        if is_positive { 0.0 } else { f64::MIN }
    }

    /// Turns a mixture into the portfolio's scores, in the target's units.
    #[inline(always)]
    pub(super) fn conclude(&self, horizon: Horizon, scratch: &Scratch, scale: Affine, scores: &mut [f64]) {
        let (outputs, inputs, is_sorted) = (scores.len(), &scratch.inputs, self.record.labels.are_sorted());
        if let Some(Tabular { lead, .. }) =
            self.tabular.as_ref().filter(|tabular| tabular.lead < MOST_LEAD / 2.0 && !is_sorted)
        {
            let (trust, prior) = (sigmoid(*lead), &inputs[BASE * outputs..]);
            scores.iter_mut().zip(prior).for_each(|(score, prior)| *score = prior + trust * (*score - prior));
        }
        // The other members forget a category that has long been away, or were fitted after it left.
        let is_dormant =
            self.streaming.fields.as_ref().is_some_and(|fields| fields.has_dormant_category(&scratch.views.cells));
        // Only the trees learn a late label against what was known when its row was predicted.
        let is_late = horizon == Horizon::Fresh
            && self.frozen.is_some()
            && self.tabular.as_ref().is_some_and(|tabular| tabular.lateness >= boost::LATE);
        // Numeric targets in order draw the other members along, unless a fit to all the rows explains them.
        let has_followed = horizon == Horizon::Frozen
            && is_sorted
            && self.setup.shape.task == Task::Regression
            && (self.record.drifts > 0 || !FITTED.contains(&self.mixer.leader()));
        if let Some(trees) = (is_dormant || is_late || has_followed).then(|| self.trees()).flatten() {
            scores.copy_from_slice(&scratch.unmixed[trees * outputs..][..outputs]);
            return;
        }
        scores.iter_mut().for_each(|score| *score = scale.undo(*score).max(self.least_score()));
    }

    /// Leaves in `scratch.inputs` what some members make of the row that is in `scratch`.
    pub(super) fn consult(
        &self,
        streaming: &Streaming,
        fitted: &[Option<Newton>],
        input: Rows<'_>,
        scratch: &mut Scratch,
    ) {
        let (Scratch { row, views, work, inputs, .. }, outputs) = (scratch, self.setup.shape.outputs());
        inputs.resize(self.mixer.inputs() * outputs, 0.0);
        streaming.predict([input, row.rows()], views, inputs, outputs);
        for (member, scores) in fitted.iter().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start)) {
            member.iter().for_each(|member| member.score(row.rows(), 0, work, scores));
        }
    }

    pub(super) fn score(&self, input: Rows<'_>, scratch: &mut Scratch, scores: &mut [f64]) {
        let (frozen, scale) =
            (self.frozen.as_ref().filter(|_| input.horizon() == Horizon::Frozen), self.streaming.target_scale());
        self.streaming.read(input, &mut scratch.views);
        self.slots.number_all(input.row(0).indices, &mut scratch.order);
        self.renumber(input, (f64::NAN, 0.0), scratch);
        self.consult(&self.streaming, &self.fitted.members, input, scratch);
        scratch.unmixed.clone_from(&scratch.inputs);
        match frozen {
            Some(frozen) => self.mix_frozen(frozen, &mut scratch.inputs, scores),
            None => self.mix(scale, &mut scratch.inputs, scores),
        }
        self.conclude(input.horizon(), scratch, scale, scores);
    }
}
