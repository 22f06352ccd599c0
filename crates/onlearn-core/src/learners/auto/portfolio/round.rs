//! One round: the members score the row and learn from it, and the mixer mixes their scores and learns from those.

use super::{LARGEST_INPUT, LEAST_LEAD, MOST_LEAD, Portfolio, Scratch};
use crate::contract::loss::signed_target;
use crate::learners::auto::budget::Budget;
use crate::learners::auto::member::{Kind, Member, Model, Starts};
use crate::stages::{RowMap, columns_by_slot};
use crate::{Affine, Horizon, Loss, Result, Rows, Task};
use onlearn_math::Rng;

/// The rows without a change of concept after which the mixer's weights move ever less.
const CALM_ROWS: f64 = 3000.0;
/// What a row counts for in the mixer where errors come in runs.
const WEIGHT_IN_RUNS: f64 = 0.3;
/// In a file sorted by class, the earlier rows that are learned again after each new one.
const REPLAYS: usize = 2;

impl Portfolio {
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
        let (stream, viewer) = (&mut self.ensemble.stream, &self.ensemble.viewer);
        match is_new {
            true => stream.admit(input, &mut scratch.members.views.reading),
            false => stream.read(input, &mut scratch.members.views.reading),
        }
        let (weight, scale, target) =
            (stream.relative_weight(row.weight), viewer.target_scale(), viewer.scaler.map_target(row.target));
        // No member could have known a newcomer. To fit its row, a mixer would favour that class in every row.
        let is_newcomer = task == Task::Multiclass && stream.labels.is_newcomer(row.target as usize);
        let merit_weight = if is_newcomer { 0.0 } else { weight };
        self.renumber(input, (row.target, weight), scratch);
        if self.frozen.is_some() && is_new {
            self.try_frozen(input, merit_weight, scratch)?;
        }
        self.ensemble.learn(
            task,
            (input, &columns_by_slot(&self.slots, input)),
            is_new,
            &mut scratch.members,
            outputs,
        )?;
        // The mixer must learn how far each member can be trusted in time, and not after the labels that came between.
        let is_fair = input.lateness() == 0
            || input.memo().is_some_and(|memo| self.ensemble.recall(&memo.scores, scale, &mut scratch.members.inputs));
        let merit_weight = match is_fair {
            true if self.errs_in_runs() => WEIGHT_IN_RUNS * merit_weight,
            true => merit_weight,
            false => 0.0,
        };
        self.mix(scale, Horizon::Fresh, scratch, scores);

        let stream = &mut self.ensemble.stream;
        if is_new {
            stream.learn(input, &scratch.members.views.reading, task, (scale.undo(target), weight));
        }
        stream.labels.observe_target(task, target, 0.0);
        // Losses on sorted rows would teach the mixer that the last class is the only one.
        let sorted = task != Task::Regression && stream.labels.are_sorted();
        if !sorted {
            let drifts = self.record.drifts;
            self.record_loss(scale, (target, merit_weight), scratch, outputs)?;
            if self.record.drifts != drifts {
                // The fits have started again, and need the row in order.
                self.slots.number_all(row.indices, &mut scratch.order);
                self.renumber(input, (row.target, weight), scratch);
            }
        }
        let budget =
            Budget { kernels: !self.is_linear, bytes: 0.5 * self.setup.max_memory.0 as f64, seed: self.setup.seed };
        if self.has_slots() {
            let row = scratch.members.views.numbered.rows();
            self.refits.offer(row, &self.setup.shape, budget, sorted, &mut self.ensemble, &mut self.mixer);
        }
        self.review()?;
        if task == Task::Regression {
            self.watch_for_jump(row.target, scale)?;
        }
        if sorted && !self.ensemble.stream.labels.are_all_alike() { self.replay(input, scratch) } else { Ok(()) }
    }

    /// With late labels in streaks, the rows that lacked the same labels all err alike. That is no drift.
    #[inline]
    fn errs_in_runs(&self) -> bool {
        self.frozen.is_some() && self.ensemble.stream.lags.are_late()
    }

    /// The mixer learns from a row's label, which is on the target's scale.
    #[inline(always)]
    fn record_loss(
        &mut self,
        scale: Affine,
        (target, weight): (f64, f64),
        scratch: &mut Scratch,
        outputs: usize,
    ) -> Result<()> {
        let (task, inputs, mixed) = (self.setup.shape.task, &scratch.members.inputs, &mut scratch.mixed[..outputs]);
        let (target, mut calm) = (target.clamp(-LARGEST_INPUT, LARGEST_INPUT), 1.0);
        if let Some(prior) = self.prior() {
            let [prior, own] =
                [&inputs[prior * outputs..][..outputs], mixed].map(|scores| Loss::of_likelihood(task, scores, target));
            let saved = (prior - own) * if task == Task::Regression { 0.5 } else { 1.0 };
            self.record.lead = (self.record.lead + weight * saved.clamp(-4.0, 4.0)).clamp(LEAST_LEAD, MOST_LEAD);
            // While nothing changes but what the members know, their merits change ever more slowly.
            if self.frozen.is_none() {
                calm = (self.rows().saturating_sub(self.record.last_drift).min(100_000) as f64 / CALM_ROWS).max(1.0);
            }
        }
        let loss = self.mixer.learn(task, inputs, mixed, (target, weight), calm);
        if self.frozen.is_none() && self.ensemble.stream.labels.run_in_streaks() {
            self.start_all(|member| member.starts == Starts::WithStreaks)?;
            self.start_frozen();
        }
        if self.frozen.is_some() {
            let leader = &inputs[self.mixer.leader() * outputs..][..outputs];
            for Member { kind, model, .. } in &mut self.ensemble.members {
                let Some(Model::Constant(scores)) = model else { continue };
                for (output, score) in scores.iter_mut().enumerate() {
                    *score = scale.undo(if *kind == Kind::LastLabel {
                        signed_target(task, target, output)
                    } else {
                        leader[output]
                    });
                }
            }
        }
        if self.record.drift.detects(loss.min(1e12).sqrt()) && !self.errs_in_runs() { self.restart() } else { Ok(()) }
    }

    /// Learns some kept rows again, so that the members do not forget the classes that are over.
    fn replay(&mut self, input: Rows<'_>, Scratch { members, .. }: &mut Scratch) -> Result<()> {
        let (mut rng, kept, shape) = (Rng::new(self.setup.seed, !self.rows()), self.refits.kept(), &self.setup.shape);
        for _ in (0..REPLAYS).take_while(|_| !kept.is_empty()) {
            members.views.numbered.clear();
            members.views.numbered.push_row(kept, rng.below(kept.len()));
            if self.is_linear {
                members.views.as_it_came = (members.views.numbered.clone(), members.views.numbered.indices.len());
            }
            self.ensemble.learn(
                shape.task,
                (input, &columns_by_slot(&self.slots, input)),
                false,
                members,
                shape.outputs(),
            )?;
        }
        Ok(())
    }
}
