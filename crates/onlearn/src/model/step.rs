//! The one learning step. A row is answered, and learned against that answer when its label comes.
//!
//! Files, arrays, single rows, `compare` and the server all come here. Where a run of rows has its labels at hand, the
//! learner does both halves in one call.

use super::decider::{self, Decider};
use super::held::Held;
use super::receipt::{Context, Verdict};
use super::spikes::{OnSpike, Spike, Spikes};
use super::trained::Trained;
use crate::metrics::{Outcome, errors};
use onlearn_core::options::{KEEP_HUGE, SCALE_NONE, SCALE_STANDARD};
use onlearn_core::{Batch, Control, Error, Horizon, Result, Rows, TargetKind, Task, Trials, with_spare_core};
use onlearn_io::Schema;
use std::sync::Mutex;

/// The most scores that are held at a time.
const SCORES_AT_ONCE: usize = 1 << 16;
const SETTLED_ROWS: u64 = 64;

/// What learning a row means for the model's experience.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Round {
    /// The row is new, and the prediction made just now is the one that counts.
    First,
    /// The row is new, and was answered earlier.
    Answered,
    /// The model has seen the label, so its error means nothing.
    Repeat,
}

impl Trained {
    /// Refuses a target that the loss is not defined for.
    #[inline]
    pub fn check_targets(&self, targets: &[f64], place: impl Fn(usize) -> String) -> Result<()> {
        let Some(loss) = self.loss else { return Ok(()) };
        (0..).zip(targets).try_for_each(|(at, &target)| loss.check_target(target).map_err(|error| error.at(place(at))))
    }

    /// The checks of rows that are about to be learned, however they came.
    pub fn admit(
        &mut self,
        batch: &Batch,
        schema: &Schema,
        place: impl Fn(usize) -> String,
        refuses_spikes: bool,
        control: &Control,
    ) -> Result<()> {
        self.admit_with(batch, schema, place, if refuses_spikes { OnSpike::RefuseNew } else { OnSpike::Warn }, control)
    }

    pub fn admit_with(
        &mut self,
        batch: &Batch,
        schema: &Schema,
        place: impl Fn(usize) -> String,
        on_spike: OnSpike,
        control: &Control,
    ) -> Result<()> {
        self.check_targets(&batch.targets, &place)?;
        let found = self.spikes.as_mut().map(|spikes| spikes.watch(batch, schema, place));
        for Spike { place, finding } in found.unwrap_or_default() {
            let remedy = match on_spike {
                OnSpike::RefuseNew => format!("limit it with {SCALE_STANDARD}, or keep it with {SCALE_NONE}"),
                OnSpike::RefuseResumed => format!("or keep it with {KEEP_HUGE}"),
                OnSpike::Warn => {
                    control.warn(&format!("{place}: {finding}; correct it, or use {SCALE_STANDARD}"));
                    continue;
                }
            };
            // A spike is told of once, and a second try must be refused too.
            self.spikes = Spikes::of(&self.settings);
            return Err(Error::data(format!("{finding}; correct it, {remedy}")).at(place));
        }
        Ok(())
    }

    /// Answers each row and then learns it. `each` gets the row's position and what was predicted.
    #[inline]
    pub fn learn(
        &mut self,
        rows: Rows<'_>,
        wants_probabilities: bool,
        each: impl FnMut(usize, &Outcome<'_>),
    ) -> Result<()> {
        self.learn_in(Round::First, rows, wants_probabilities, each)
    }

    /// Learns one row against the answer that it was given earlier, and with what was known then.
    pub fn learn_answered(&mut self, row: Rows<'_>, verdict: &Verdict, context: Context) -> Result<()> {
        let (batch, memo, trace) = (&mut Batch::default(), Mutex::new(context.memo), context.trace.as_ref());
        let lateness = self.experience.lateness(verdict);
        let completed = self.completed(row, trace, batch).late_by(lateness);
        self.learn_in(Round::Answered, completed.with_memo(Some(&memo)), false, |_, _| ())?;
        self.learn_history(row, trace);
        if row.weights()[0] > 0.0 {
            let pair = verdict.pair.filter(|_| self.task().has_one_label());
            if let (true, Some(pair)) = (self.experience.count_label(self.is_thinned), pair) {
                self.experience.keep_error(completed, self.shape.task, pair, lateness, self.is_fast);
            }
            verdict.coverage.iter().for_each(|&(level, is_covered)| self.experience.adapt(level, is_covered, lateness));
        }
        Ok(())
    }

    /// The same for a row that has waited. `target` is its label in the model's numbers.
    pub fn learn_held(&mut self, target: f64, held: Held, schema: &Schema) -> Result<()> {
        self.waiting.release(&held);
        self.learn_answered(
            held.row.to_batch(target, held.weight).rows().with_columns(schema),
            &held.verdict,
            held.context,
        )
    }

    pub fn learn_in(
        &mut self,
        round: Round,
        rows: Rows<'_>,
        wants_probabilities: bool,
        mut each: impl FnMut(usize, &Outcome<'_>),
    ) -> Result<()> {
        if !self.settings.algorithm.is_online() {
            return self.fit(rows, wants_probabilities, each);
        }
        let mut done = 0;
        while done < rows.len() {
            let run = rows.slice(done..rows.len().min(done + self.rows_at_once()));
            let known = match self.takes_lists() {
                true => (0..run.len()).position(|at| self.classes_of(run, at) > self.known_classes),
                false => run.targets().iter().position(|&target| self.is_new_class(target)),
            };
            let known = known.unwrap_or(run.len());
            if known > 0 {
                self.learn_run(round, run.slice(0..known), wants_probabilities, &mut |at, outcome| {
                    each(done + at, outcome)
                })?;
            } else {
                // The row is answered before its class exists, or the answer would betray the label.
                self.predict(run.slice(0..1).at_horizon(Horizon::Fresh), wants_probabilities, |_, outcome| {
                    each(done, outcome)
                });
                self.know_classes(self.classes_of(run, 0))?;
                self.learn_run(round, run.slice(0..1), false, &mut |_, _| ())?;
            }
            done += known.max(1);
        }
        Ok(())
    }

    pub fn predict(&self, rows: Rows<'_>, wants_probabilities: bool, mut each: impl FnMut(usize, &Outcome<'_>)) {
        let (outputs, at_once) = (self.shape.outputs(), self.rows_at_once());
        let shares = match self.task().target_kind() {
            TargetKind::Class if wants_probabilities || self.decider != Decider::Likeliest => self.shape.classes,
            TargetKind::Class | TargetKind::Number => 0,
            TargetKind::Tags => self.known_classes,
            TargetKind::Nothing => 1,
        };
        let mut buffer = vec![0.0; shares + rows.len().min(at_once) * outputs];
        let (probabilities, scores) = buffer.split_at_mut(shares);
        for (number, run) in rows.chunks(at_once).enumerate() {
            let scores = &mut scores[..run.len() * outputs];
            with_spare_core(self.has_spare_core, || self.learner.predict(run, scores));
            for (at, scores) in scores.chunks_exact(outputs).enumerate() {
                if !self.task().has_one_label() {
                    self.shares_without_label(scores, probabilities);
                } else if shares > 0 {
                    self.calibrator.probabilities(scores, probabilities);
                    self.prior.restore(probabilities);
                }
                each(number * at_once + at, &self.outcome(scores, probabilities));
            }
        }
    }

    fn rows_at_once(&self) -> usize {
        (SCORES_AT_ONCE / self.shape.outputs()).max(1)
    }

    fn is_new_class(&self, target: f64) -> bool {
        self.task().has_classes() && target >= self.known_classes as f64
    }

    #[inline(always)]
    fn outcome<'a>(&self, scores: &'a [f64], probabilities: &'a [f64]) -> Outcome<'a> {
        let prediction = match self.decider {
            _ if self.has_sole_class() => 0.0,
            Decider::Likeliest => self.task().decide(scores),
            _ => self.decider.decide(self.task(), probabilities, &self.experience.recent_scores),
        };
        Outcome { prediction, scores, probabilities }
    }

    /// The classes that must be known to learn row `at`.
    fn classes_of(&self, rows: Rows<'_>, at: usize) -> usize {
        let (listed, target) = (rows.listed(at).last().map_or(0, |last| last.class as usize + 1), rows.targets()[at]);
        if self.is_new_class(target) { listed.max(target as usize + 1) } else { listed }
    }

    /// The probability of each tag, whose scores are calibrated already, or an anomaly's p-value.
    fn shares_without_label(&self, scores: &[f64], out: &mut [f64]) {
        for (out, &score) in out.iter_mut().zip(scores) {
            *out = match self.task() {
                Task::Anomaly => self.experience.recent_scores.p_value(score),
                _ => 1.0 / (1.0 + libm::exp(-score)),
            };
        }
    }

    /// As [`Self::calibrate`], for tags and anomalies.
    fn hand_out(&mut self, rows: Rows<'_>, round: Round, each: &mut impl FnMut(usize, &Outcome<'_>)) {
        let is_anomaly = self.task() == Task::Anomaly;
        let mut shares = vec![0.0; if is_anomaly { 1 } else { self.known_classes }];
        for (at, (scores, &weight)) in self.scores.chunks_exact(self.shape.outputs()).zip(rows.weights()).enumerate() {
            self.shares_without_label(scores, &mut shares);
            each(at, &self.outcome(scores, &shares));
            self.experience.labels += u64::from(round == Round::First && weight > 0.0);
            // The first scores come from too few rows to be compared with later ones.
            if is_anomaly && weight > 0.0 && self.rows - (rows.len() - at) as u64 >= SETTLED_ROWS {
                self.experience.recent_scores.push_unless_in_burst(scores[0], shares[0]);
            }
        }
    }

    /// Leaves the scores from before each label in `self.scores`.
    pub fn feed(&mut self, rows: Rows<'_>) -> Result<()> {
        self.scores.resize(rows.len() * self.shape.outputs(), 0.0);
        if self.settings.recipe.balance {
            self.reweighted.clear();
            self.reweighted.append(rows);
            self.class_weights.balance(&mut self.reweighted);
        }
        let rows = if self.settings.recipe.balance { rows.replaced_by(&self.reweighted) } else { rows };
        with_spare_core(self.has_spare_core, || self.learner.learn(rows, &mut self.scores))?;
        self.rows += rows.len() as u64;
        self.experience.rescored.take();
        Ok(())
    }

    /// Leaves the present scores of rows in `self.scores`.
    pub fn rescore(&mut self, rows: Rows<'_>) {
        self.scores.resize(rows.len() * self.shape.outputs(), 0.0);
        self.learner.predict(rows, &mut self.scores);
    }

    fn learn_run(
        &mut self,
        round: Round,
        rows: Rows<'_>,
        wants_probabilities: bool,
        each: &mut impl FnMut(usize, &Outcome<'_>),
    ) -> Result<()> {
        self.feed(rows)?;
        let trials = self.learner.take_frozen_trials();
        if round != Round::Repeat {
            self.experience.offer(rows);
            if let Some(trials) = &trials {
                self.record_trials(trials);
            }
        }
        match self.task().has_one_label() {
            true => self.calibrate(rows, round == Round::First, wants_probabilities, each),
            false => self.hand_out(rows, round, each),
        }
        Ok(())
    }

    fn record_trials(&mut self, trials: &Trials) {
        self.probabilities.resize(self.shape.classes, 0.0);
        for (scores, &target) in trials.scores.chunks_exact(self.shape.outputs()).zip(&trials.targets) {
            if self.task().has_classes() {
                self.calibrator.probabilities(scores, &mut self.probabilities);
                self.prior.restore(&mut self.probabilities);
            }
            let pair = errors::pair(scores[0], &self.probabilities, target);
            self.experience.frozen.push_label(self.shape.task, target, pair, 0);
        }
    }

    /// For a learner that is not online: it is fitted to the rows, and then scored on them.
    fn fit(
        &mut self,
        rows: Rows<'_>,
        wants_probabilities: bool,
        mut each: impl FnMut(usize, &Outcome<'_>),
    ) -> Result<()> {
        let new_classes = rows.targets().iter().filter(|&&target| self.is_new_class(target));
        self.know_classes(new_classes.map(|&class| class as usize + 1).max().unwrap_or(0))?;
        self.feed(rows)?;
        self.learner.fit()?;
        self.rescore(rows);
        self.experience.offer(rows);
        self.calibrate(rows, false, wants_probabilities, &mut each);
        Ok(())
    }

    /// Learns the probabilities from the scores in `self.scores`, and hands out what was predicted.
    pub fn calibrate(
        &mut self,
        rows: Rows<'_>,
        errors_count: bool,
        wants_probabilities: bool,
        each: &mut impl FnMut(usize, &Outcome<'_>),
    ) {
        self.probabilities.resize(self.shape.classes, 0.0);
        let labels = rows.targets().iter().zip(rows.weights());
        let wants_probabilities = wants_probabilities || self.decider != Decider::Likeliest;
        let (is_binary, notes_all) = (self.task() == Task::Binary, errors_count && self.follows_answers());
        for (at, (scores, (&target, &weight))) in self.scores.chunks_exact(self.shape.outputs()).zip(labels).enumerate()
        {
            let (class, probabilities) = (target as usize, &mut self.probabilities);
            let is_kept = errors_count && weight > 0.0 && self.experience.count_label(self.is_thinned);
            let balanced = if self.settings.recipe.balance { self.reweighted.weights[at] } else { weight };
            let mut keep = |probabilities: &[f64]| {
                let pair = errors::pair(scores[0], probabilities, target);
                self.experience.keep_error(rows.slice(at..at + 1), self.shape.task, pair, 0, self.is_fast);
            };
            match self.shape.task.target_kind() {
                TargetKind::Number if is_kept => keep(&[]),
                TargetKind::Number | TargetKind::Tags | TargetKind::Nothing => {}
                TargetKind::Class if wants_probabilities || is_kept => {
                    self.calibrator.observe(scores, class, balanced, probabilities);
                    self.prior.restore(probabilities);
                    if is_kept {
                        keep(probabilities);
                    }
                }
                TargetKind::Class => self.calibrator.learn(scores, class, balanced, probabilities),
            }
            if self.settings.recipe.balance && weight > 0.0 {
                self.prior.0[class] += weight;
            }
            each(at, &self.outcome(scores, if wants_probabilities { &self.probabilities } else { &[] }));
            if is_binary && (notes_all || is_kept && self.experience.is_kept(self.is_fast)) {
                decider::note(&mut self.experience.recent_scores, &self.probabilities);
            }
        }
    }
}
