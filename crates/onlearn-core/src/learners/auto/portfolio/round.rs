//! One round: the members score the row, the mixer mixes their scores, and then all learn.

use super::{DRIFT, LARGEST_INPUT, LEAST_LEAD, MOST_LEAD, Portfolio, Scratch};
use crate::learners::auto::mixer::{BASE, FITTED, HISTORY};
use crate::learners::boost;
use crate::stages::RowMap;
use crate::{Affine, Horizon, Loss, Result, Row, Rows, Task};
use onlearn_math::Rng;

/// The rows without a change of concept after which they gain ever less.
const CALM_ROWS: f64 = 3000.0;
/// In a file sorted by class, the earlier rows that are learned again after each new one.
const REPLAYS: usize = 2;

impl Portfolio {
    /// Each member scores `scratch.row` into `scratch.inputs`, and then learns from it.
    #[inline(always)]
    fn teach(&mut self, input: Rows<'_>, is_new: bool, scratch: &mut Scratch, outputs: usize) -> Result<()> {
        let Scratch { row, views, work, inputs, .. } = scratch;
        inputs.resize(self.mixer.inputs() * outputs, 0.0);
        let (row, scale) = (row.rows(), self.streaming.target_scale());
        let target = self.streaming.scaler().map_target(row.targets()[0]);
        // The round trip through the scale takes the sting out of a wild target.
        let tamed = Row { target: scale.undo(target), ..row.row(0) };
        self.streaming.learn([input, row], is_new, views, inputs, outputs)?;
        for (member, scores) in self.fitted.members.iter_mut().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start))
        {
            if let Some(member) = member {
                member.score(row, 0, work, scores);
                member.learn(self.setup.shape.task, tamed, work, scores);
            }
        }
        Ok(())
    }

    /// A row that is not new was kept by a portfolio that is being merged, and its trees have learned it.
    pub(super) fn learn_rows(&mut self, rows: Rows<'_>, are_new: bool, scores: &mut [f64]) -> Result<()> {
        let (mut scratch, rows) = (self.scratch.take().unwrap_or_default(), rows.at_horizon(Horizon::Fresh));
        let mut later = rows.iter().skip(1);
        for (input, scores) in rows.chunks(1).zip(scores.chunks_exact_mut(self.setup.shape.outputs())) {
            self.slots.prefetch(later.next().map_or(&[], |next| next.indices));
            match input.weights()[0] > 0.0 {
                // A copy for one output has no loops over outputs.
                true if scores.len() == 1 => self.round(input, are_new, &mut scratch, &mut scores[..1])?,
                true => self.round(input, are_new, &mut scratch, scores)?,
                false => self.score(input, &mut scratch, scores),
            }
        }
        self.scratch = Some(scratch);
        Ok(())
    }

    #[inline(always)]
    fn round(&mut self, input: Rows<'_>, is_new: bool, scratch: &mut Scratch, scores: &mut [f64]) -> Result<()> {
        let (row, task, outputs) = (input.row(0), self.setup.shape.task, scores.len());
        if !self.slots.number_all(row.indices, &mut scratch.order) {
            self.admit_features_of(input, &mut scratch.order)?;
        }
        self.streaming.scaler().prefetch(&scratch.order);
        match is_new {
            true => self.streaming.admit(input, &mut scratch.views),
            false => self.streaming.read(input, &mut scratch.views),
        }
        let weight = self.record.mean_weight.relative(row.weight, self.record.labels.rows());
        let (scale, scaled_target) = (self.streaming.target_scale(), self.streaming.scaler().map_target(row.target));
        self.renumber(input, (row.target, weight), scratch);
        // No member could have known a newcomer. To fit its row, a mixer would favour that class in every row.
        let is_newcomer = task == Task::Multiclass && self.record.labels.is_newcomer(row.target as usize);
        let merit_weight = if is_newcomer { 0.0 } else { weight };
        if self.frozen.is_some() && is_new {
            self.try_frozen(input, merit_weight, scratch);
        }
        self.teach(input, is_new, scratch, outputs)?;
        if self.tabular.is_some() {
            scratch.unmixed.clone_from(&scratch.inputs);
        }
        scratch.mixed.resize(outputs, 0.0);
        self.mix(scale, &mut scratch.inputs, &mut scratch.mixed[..outputs]);
        scores.copy_from_slice(&scratch.mixed[..outputs]);
        self.conclude(input.horizon(), scratch, scale, scores);

        if let Some(fields) = self.streaming.fields.as_mut().filter(|_| is_new) {
            fields.learn(&scratch.views.cells, task, scale.undo(scaled_target), weight);
        }
        if let Some(tabular) = &mut self.tabular {
            tabular.has_negative |= row.target < 0.0;
            tabular.lateness = boost::mean_lateness(tabular.lateness, input.lateness());
        }
        self.record.labels.observe_target(task, scaled_target, 0.0);
        // Losses on sorted rows would teach the mixer that the last class is the only one.
        let sorted = task != Task::Regression && self.record.labels.are_sorted();
        if !sorted && self.judge(scale, (scaled_target, merit_weight), scratch, outputs) {
            self.restart()?;
        }
        self.fitted.offer(scratch.row.rows(), &self.setup.shape, self.budget(), sorted, &mut self.mixer);
        self.review()?;
        if task == Task::Regression {
            self.watch_for_jump(row.target, scale)?;
        }
        if sorted && !self.record.labels.are_all_alike() { self.replay(input, scratch) } else { Ok(()) }
    }

    /// The mixer learns from a row's label, which is on the target's scale. Returns whether the concept has changed.
    #[inline(always)]
    fn judge(&mut self, scale: Affine, (target, weight): (f64, f64), scratch: &mut Scratch, outputs: usize) -> bool {
        let (record, task, mixed) = (&mut self.record, self.setup.shape.task, &mut scratch.mixed[..outputs]);
        let leader = &scratch.inputs[self.mixer.leader() * outputs..][..outputs];
        record.last_scores.iter_mut().zip(leader).for_each(|(last, &score)| *last = scale.undo(score));
        record.last_target = scale.undo(target);
        let (target, mut drift) = (target.clamp(-LARGEST_INPUT, LARGEST_INPUT), DRIFT);
        if let Some(tabular) = &mut self.tabular {
            let [prior, own] = [&scratch.inputs[BASE * outputs..][..outputs], mixed]
                .map(|scores| Loss::of_likelihood(task, scores, target));
            let saved = (prior - own) * if task == Task::Regression { 0.5 } else { 1.0 };
            tabular.lead = (tabular.lead + weight * saved.clamp(-4.0, 4.0)).clamp(LEAST_LEAD, MOST_LEAD);
            // While nothing changes but what the members know, their merits change ever more slowly.
            if self.frozen.is_none() {
                let calm = record.labels.rows().saturating_sub(tabular.last_drift) as f64;
                drift *= (CALM_ROWS / calm.min(1e5)).min(1.0).powi(2);
            }
        }
        let loss = self.mixer.learn(task, &scratch.inputs, mixed, (target, weight), drift);
        let has_drifted = record.drift.detects(loss.min(1e12).sqrt());
        if record.labels.run_in_streaks() {
            HISTORY.for_each(|input| self.mixer.admit(input));
            if self.frozen.is_none() && self.tabular.is_some() {
                self.frozen = Some(self.start_frozen());
            }
        }
        has_drifted
    }

    /// Learns some kept rows again, so that the members do not forget the classes that are over.
    fn replay(&mut self, input: Rows<'_>, scratch: &mut Scratch) -> Result<()> {
        let mut rng = Rng::new(self.setup.seed, !self.record.labels.rows());
        for _ in 0..REPLAYS {
            let Some(kept) = Some(self.fitted.kept()).filter(|kept| !kept.is_empty()) else { break };
            scratch.row.clear();
            scratch.row.push_row(kept, rng.below(kept.len()));
            self.teach(input, false, scratch, self.setup.shape.outputs())?;
        }
        Ok(())
    }
}
