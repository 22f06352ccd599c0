//! One round of a portfolio: the members score the row, the mixer mixes their scores, and then all learn.

mod merging;
mod review;

use super::basis::Work;
use super::budget::Budget;
use super::fitted::{self, Fitted};
use super::members::{View, roster};
use super::mixer::{BASE, FITTED, HISTORY, Mixer, STREAMING};
use super::order::{DriftDetector, LabelOrder};
use super::renumber::renumber;
use super::streaming::{Streaming, Views};
use crate::contract::loss::signed_target;
use crate::data::slots::Slots;
use crate::stages::RowMap;
use crate::state::require;
use crate::{Affine, Batch, Learner, Result, Row, Rows, Scale, Setup, Shape, Shard, StateReader, StateWriter, Status};
use crate::{Task, Weights};
use onlearn_math::Rng;
use serde::{Deserialize, Serialize};

/// Members' scores are held within this, so that one that has gone wild cannot take the mixture with it.
const LARGEST_INPUT: f64 = 1e4;
/// In a file sorted by class, the earlier rows that are learned again after each new one.
const REPLAYS: usize = 2;

/// All of the state but the members and the mixer.
#[derive(Serialize, Deserialize)]
struct Record {
    drift: DriftDetector,
    labels: LabelOrder,
    mean_weight: f64,
    /// The last target, and the leader's scores for it. Numbers are in the target's own units.
    last_target: f64,
    last_scores: Vec<f64>,
    drifts: u64,
    is_short_of_memory: bool,
}

#[derive(Default)]
struct Scratch {
    order: Vec<u32>,
    row: Batch,
    views: Views,
    work: Work,
    inputs: Vec<f64>,
    mixed: Vec<f64>,
}

pub struct Portfolio {
    setup: Setup,
    kernels: bool,
    slots: Slots,
    mixer: Mixer,
    streaming: Streaming,
    fitted: Fitted,
    record: Record,
    scratch: Option<Box<Scratch>>,
}

impl Portfolio {
    pub fn new(setup: &Setup, kernels: bool) -> Result<Self> {
        let shape = Shape::new(setup.shape.task, setup.shape.classes, 0);
        let setup = Setup { shape: shape.clone(), ..setup.clone() };
        let (members, trust): (Vec<_>, Vec<_>) = roster(&setup, !kernels).into_iter().unzip();
        // Until there are losses to go by, kernels are trusted most: they do best on most small tables.
        let mut shares = [vec![0.0; STREAMING], trust].concat();
        shares[FITTED.start + fitted::LINEAR] = 1.0;
        if kernels {
            shares[FITTED.start + fitted::PLAIN] = 3.0;
            shares[FITTED.start + fitted::LEARNED] = 3.0;
        }
        let record = Record {
            drift: DriftDetector::default(),
            labels: LabelOrder::default(),
            mean_weight: 0.0,
            last_target: 0.0,
            last_scores: vec![0.0; shape.outputs()],
            drifts: 0,
            is_short_of_memory: false,
        };
        Ok(Self {
            kernels,
            slots: Slots::default(),
            mixer: Mixer::new(shape.task, &shares),
            streaming: Streaming::new(&setup, members)?,
            setup,
            fitted: Fitted::new(),
            record,
            scratch: None,
        })
    }

    fn budget(&self) -> Budget {
        Budget { kernels: self.kernels, bytes: 0.5 * self.setup.max_memory.0 as f64, seed: self.setup.seed }
    }

    /// Numbers those of the features that are new.
    #[inline]
    fn admit(&mut self, indices: &[u32]) -> Result<()> {
        if let unseen @ 1.. = self.slots.unseen(indices) {
            self.make_room(self.slots.len() + unseen, self.setup.shape.outputs())?;
            self.slots.admit(indices, usize::MAX);
        }
        Ok(())
    }

    /// Adds the inputs that are not members' scores, and brings all to one scale. `scale` is the target's.
    #[inline(always)]
    fn complete(&self, scale: Affine, inputs: &mut [f64], outputs: usize) {
        let (Record { labels, last_target, last_scores, .. }, task) = (&self.record, self.setup.shape.task);
        let log_count = |class: usize| f64::ln(labels.count(class) + 0.5);
        for &input in self.mixer.active() {
            let scores = &mut inputs[input * outputs..][..outputs];
            if FITTED.contains(&input) && self.fitted.members[input - FITTED.start].is_none() {
                scores.fill(0.0);
                continue;
            }
            match task {
                Task::Regression if input == BASE => scores[0] = 0.0,
                Task::Binary if input == BASE => scores[0] = f64::ln((labels.count(1) + 0.5) / (labels.count(0) + 0.5)),
                _ if input == BASE => {
                    scores.iter_mut().enumerate().for_each(|(class, score)| *score = log_count(class))
                }
                Task::Regression if input == HISTORY.start => scores[0] = *last_target,
                _ if input == HISTORY.start => {
                    (0..outputs).for_each(|output| scores[output] = signed_target(task, *last_target, output));
                }
                _ if HISTORY.contains(&input) => scores.copy_from_slice(last_scores),
                _ => {}
            }
            if task == Task::Regression && input != BASE && input < STREAMING {
                scores[0] = scale.apply(scores[0]);
            }
            scores.iter_mut().for_each(|score| {
                *score = if score.is_nan() { 0.0 } else { score.clamp(-LARGEST_INPUT, LARGEST_INPUT) }
            });
        }
        // Without kernels the mixture stays linear, so that it has weights.
        if task == Task::Regression && self.kernels {
            self.mixer.clamp_to_leader(inputs);
        }
    }

    fn score(&self, rows: Rows<'_>, at: usize, scratch: &mut Scratch, scores: &mut [f64]) {
        let (Scratch { order, row, views, work, inputs, .. }, outputs) = (scratch, scores.len());
        renumber(&self.slots, rows, at, (f64::NAN, 0.0), order, row);
        inputs.resize(self.mixer.inputs() * outputs, 0.0);
        self.streaming.predict(row.rows(), views, inputs, outputs);
        for (member, scores) in self.fitted.members.iter().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start)) {
            member.iter().for_each(|member| member.score(row.rows(), 0, work, scores));
        }
        let scale = self.streaming.target_scale();
        self.complete(scale, inputs, outputs);
        self.mixer.mix(inputs, scores);
        scores.iter_mut().for_each(|score| *score = scale.undo(*score));
    }

    /// Each member scores `scratch.row` into `scratch.inputs`, and then learns from it.
    #[inline(always)]
    fn teach(&mut self, scratch: &mut Scratch, outputs: usize) -> Result<()> {
        let Scratch { row, views, work, inputs, .. } = scratch;
        inputs.resize(self.mixer.inputs() * outputs, 0.0);
        let (row, scale) = (row.rows(), self.streaming.target_scale());
        let target = self.streaming.scaler().map_target(row.targets()[0]);
        // The round trip through the scale takes the sting out of a wild target.
        let tamed = Row { target: scale.undo(target), ..row.row(0) };
        self.streaming.learn(row, views, inputs, outputs)?;
        for (member, scores) in self.fitted.members.iter_mut().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start))
        {
            if let Some(member) = member {
                member.score(row, 0, work, scores);
                member.learn(self.setup.shape.task, tamed, work, scores);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn round(&mut self, rows: Rows<'_>, at: usize, scratch: &mut Scratch, scores: &mut [f64]) -> Result<()> {
        let (row, task, outputs) = (rows.row(at), self.setup.shape.task, scores.len());
        self.admit(row.indices)?;
        // Only the ratios of weights count, so that their unit cannot overwhelm the priors.
        let (seen, mean_weight, mut weight) = (self.record.labels.rows() as f64, &mut self.record.mean_weight, 1.0);
        if row.weight != *mean_weight {
            *mean_weight += (row.weight - *mean_weight) / (seen + 1.0).min(1e4);
            weight = (row.weight / *mean_weight).clamp(1e-9, 1e4);
        }
        let (scale, scaled_target) = (self.streaming.target_scale(), self.streaming.scaler().map_target(row.target));
        renumber(&self.slots, rows, at, (row.target, weight), &mut scratch.order, &mut scratch.row);
        self.teach(scratch, outputs)?;
        self.complete(scale, &mut scratch.inputs, outputs);
        scratch.mixed.resize(outputs, 0.0);
        self.mixer.mix(&scratch.inputs, &mut scratch.mixed[..outputs]);
        scores.iter_mut().zip(&scratch.mixed).for_each(|(score, &mixed)| *score = scale.undo(mixed));

        let (budget, record) = (self.budget(), &mut self.record);
        record.labels.observe(if task == Task::Regression {
            usize::from(scaled_target > 0.0)
        } else {
            row.target as usize
        });
        // Losses on sorted rows would teach the mixer that the last class is the only one.
        let sorted = task != Task::Regression && record.labels.are_sorted();
        let mut has_drifted = false;
        if !sorted {
            let leader = &scratch.inputs[self.mixer.leader() * outputs..][..outputs];
            record.last_scores.iter_mut().zip(leader).for_each(|(last, &score)| *last = scale.undo(score));
            record.last_target = scale.undo(scaled_target);
            let loss = self.mixer.learn(
                task,
                &scratch.inputs,
                &mut scratch.mixed[..outputs],
                scaled_target.clamp(-LARGEST_INPUT, LARGEST_INPUT),
                weight,
            );
            has_drifted = record.drift.detects(loss.min(1e12).sqrt());
            if record.labels.run_in_streaks() {
                HISTORY.for_each(|input| self.mixer.admit(input));
            }
        }
        if has_drifted {
            self.restart()?;
        }
        self.fitted.offer(scratch.row.rows(), &self.setup.shape, budget, sorted, &mut self.mixer);
        self.review();
        if sorted && !self.record.labels.are_all_alike() { self.replay(scratch) } else { Ok(()) }
    }

    /// Learns some kept rows again, so that the members do not forget the classes that are over.
    fn replay(&mut self, scratch: &mut Scratch) -> Result<()> {
        let mut rng = Rng::new(self.setup.seed, !self.record.labels.rows());
        for _ in 0..REPLAYS {
            let Some(kept) = Some(self.fitted.kept()).filter(|kept| !kept.is_empty()) else { break };
            scratch.row.clear();
            scratch.row.push_row(kept, rng.below(kept.len()));
            self.teach(scratch, self.setup.shape.outputs())?;
        }
        Ok(())
    }

    fn notices(&self) -> Vec<String> {
        let ignores_flags = self.setup.scale == Scale::None || !self.setup.intercept;
        let notices = [
            (ignores_flags, "a portfolio scales for itself and has an intercept, whatever the flags say"),
            (self.record.is_short_of_memory, "some members of the portfolio were dropped to stay within --max-memory"),
            (
                self.record.drifts > 0,
                "the loss rose sharply, as it does when the concept drifts, so new members were started",
            ),
            (
                self.mixer.is_active(HISTORY.start),
                "each label resembles the one before, so the model leans on the latest label; for a model that \
                 predicts far beyond its last row, train with --shuffle",
            ),
        ];
        notices.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice.to_owned()).collect()
    }
}

impl Learner for Portfolio {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let mut scratch = self.scratch.take().unwrap_or_default();
        for (at, scores) in scores.chunks_exact_mut(self.setup.shape.outputs()).enumerate().take(rows.len()) {
            match rows.weights()[at] > 0.0 {
                // A copy for one output has no loops over outputs.
                true if scores.len() == 1 => self.round(rows, at, &mut scratch, &mut scores[..1])?,
                true => self.round(rows, at, &mut scratch, scores)?,
                false => self.score(rows, at, &mut scratch, scores),
            }
        }
        self.scratch = Some(scratch);
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let mut scratch = Scratch::default();
        for (at, scores) in scores.chunks_exact_mut(self.setup.shape.outputs()).enumerate().take(rows.len()) {
            self.score(rows, at, &mut scratch, scores);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        let (was_binary, classes) = (self.setup.shape.task == Task::Binary, self.setup.shape.classes + 1);
        let paired = self.streaming.active().find(|member| member.1 == View::Pairs).map(|member| member.0);
        paired.into_iter().for_each(|input| self.retire(input));
        self.make_room(self.slots.len(), classes)?;
        self.streaming.add_class()?;
        self.fitted.members.iter_mut().flatten().for_each(|member| member.add_class(was_binary));
        self.setup.shape = Shape::new(Task::Multiclass, classes, 0);
        self.record.last_scores = vec![0.0; classes];
        if was_binary {
            self.mixer.widen_all(1.0);
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let leader = match self.mixer.leader() {
            input if FITTED.contains(&input) => self.fitted.name(input - FITTED.start),
            input => crate::text::printable(&self.streaming.member(input).name).to_string(),
        };
        Status {
            support: self.fitted.members.iter().flatten().map(|member| member.basis.centres()).max().filter(|&n| n > 0),
            leader: Some(leader),
            notices: self.notices(),
            memory: self.slots.memory() + self.streaming.memory() + self.fitted.memory(),
            ..Status::default()
        }
    }

    fn weights(&self) -> Option<Weights> {
        let (outputs, mixer, scale) = (self.setup.shape.outputs(), &self.mixer, self.streaming.target_scale());
        let streaming =
            self.streaming.active().map(|(input, view, learner)| (input, self.streaming.weights(view, learner)));
        let fitted = FITTED
            .zip(&self.fitted.members)
            .filter_map(|(input, member)| Some((input, member.as_ref()?.linear_weights(scale))));
        let indices = self.slots.indices();
        let members: Vec<(usize, Weights)> =
            streaming.chain(fitted).map(|(input, model)| Some((input, model?))).collect::<Option<_>>()?;
        let mut model = Weights { weights: vec![Default::default(); outputs], intercepts: vec![0.0; outputs] };
        let mut inputs = vec![0.0; self.mixer.inputs() * outputs];
        self.complete(scale, &mut inputs, outputs);
        for (input, member) in members {
            inputs[input * outputs..][..outputs].copy_from_slice(&member.intercepts);
            for (sums, weights) in model.weights.iter_mut().zip(&member.weights) {
                for (&number, weight) in weights {
                    let Some(&index) = indices.get((number as usize).wrapping_sub(1)) else { continue };
                    *sums.entry(index).or_default() += mixer.weight(input) * weight;
                }
            }
        }
        mixer.mix(&inputs, &mut model.intercepts);
        Some(model.unscaled(|_| Affine::IDENTITY, scale))
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let (theirs, base) = shard.downcast::<Self>()?;
        self.take_in(theirs, base, shard.alignment)
    }

    fn save(&self, out: &mut StateWriter) {
        self.slots.save(out);
        out.put("mixer", &self.mixer);
        out.put("record", &self.record);
        out.put("fitted", &self.fitted);
        self.streaming.save(out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.slots = Slots::load(state, usize::MAX)?;
        (self.mixer, self.record, self.fitted) = (state.take("mixer")?, state.take("record")?, state.take("fitted")?);
        let (members, record) = (self.streaming.load(state, &self.setup)?, &self.record);
        let is_usable = |value: &f64| crate::limits::is_usable(*value);
        let valid = self.mixer.is_valid(self.setup.shape.task, members)
            && record.drift.is_valid()
            && record.labels.is_valid()
            && record.mean_weight >= 0.0
            && record.last_scores.len() == self.setup.shape.outputs()
            && record.last_scores.iter().chain([&record.last_target, &record.mean_weight]).all(is_usable)
            && self.fitted.is_valid(&self.setup.shape, self.slots.len());
        require(valid, "the portfolio is out of shape")
    }
}
