//! One round of a portfolio: the members score the row, the stack mixes their scores, and then all learn.

mod merging;
mod roster;

use super::allowance::Allowance;
use super::basis::Work;
use super::fitted::{self, Fitted};
use super::numbering::Numbering;
use super::stack::{BASE, FITTED, HISTORY, PLACES, STREAMING, Stack};
use super::streaming::{Member, Streaming, Views};
use super::watch::{Alarm, Labels};
use crate::features::{Affine, RowMap, unscaled};
use crate::merge::Shard;
use crate::state::require;
use crate::{Batch, Learner, MemoryLimit, Result, Row, Rows, Scale, Setup, Shape, StateReader, StateWriter, Status};
use crate::{Task, Weights};
use onlearn_math::Rng;
use serde::{Deserialize, Serialize};

/// Members' scores are held within this, so that one that has gone wild cannot take the mixture with it.
const LARGEST_INPUT: f64 = 1e4;
/// In a file sorted by class, the earlier rows that are learned again after each new one.
const REHEARSALS: usize = 2;

/// All of the state but the members.
#[derive(Serialize, Deserialize)]
struct Record {
    stack: Stack,
    alarm: Alarm,
    labels: Labels,
    mean_weight: f64,
    /// The last target, and the leader's scores for it. Numbers are in the target's own units.
    last_target: f64,
    last_scores: Vec<f64>,
    drifts: u64,
    is_cramped: bool,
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
    shape: Shape,
    kernels: bool,
    ignores_flags: bool,
    seed: u64,
    max_memory: MemoryLimit,
    numbering: Numbering,
    streaming: Streaming,
    fitted: Fitted,
    record: Record,
    scratch: Option<Box<Scratch>>,
}

impl Portfolio {
    pub fn new(setup: &Setup, kernels: bool) -> Result<Self> {
        let shape = Shape::new(setup.shape.task, setup.shape.classes, 0);
        let streaming = Streaming::new(&shape, setup.max_memory, !kernels)?;
        // Until there are losses to go by, kernels are trusted most: they do best on most small tables.
        let mut shares = [0.0; PLACES];
        streaming
            .members()
            .for_each(|(member, _)| shares[member.place()] = if member == Member::Adaptive { 0.3 } else { 0.05 });
        shares[FITTED.start + fitted::LINEAR] = 1.0;
        if kernels {
            shares[FITTED.start + fitted::PLAIN] = 3.0;
            shares[FITTED.start + fitted::LEARNED] = 3.0;
        }
        let record = Record {
            stack: Stack::new(shape.task, shares),
            alarm: Alarm::default(),
            labels: Labels::default(),
            mean_weight: 0.0,
            last_target: 0.0,
            last_scores: vec![0.0; shape.outputs()],
            drifts: 0,
            is_cramped: false,
        };
        Ok(Self {
            shape,
            kernels,
            ignores_flags: setup.scale == Scale::None || !setup.intercept,
            seed: setup.seed,
            max_memory: setup.max_memory,
            numbering: Numbering::default(),
            streaming,
            fitted: Fitted::new(),
            record,
            scratch: None,
        })
    }

    fn allowance(&self) -> Allowance {
        Allowance { kernels: self.kernels, bytes: 0.5 * self.max_memory.0 as f64, seed: self.seed }
    }

    /// Numbers those of the features that are new. All are below `dimension`.
    #[inline]
    fn admit(&mut self, indices: &[u32], dimension: usize) -> Result<()> {
        if let unseen @ 1.. = self.numbering.unseen(indices) {
            self.make_room(dimension, self.numbering.indices().len() + unseen, self.shape.outputs())?;
            indices.iter().for_each(|&index| self.numbering.add(index));
        }
        Ok(())
    }

    /// Adds the inputs that are not members' scores, and brings all to one scale. `scale` is the target's.
    #[inline(always)]
    fn complete(&self, scale: Affine, inputs: &mut [f64], outputs: usize) {
        let (Record { stack, labels, last_target, last_scores, .. }, task) = (&self.record, self.shape.task);
        let log_count = |class: usize| f64::ln(labels.count(class) + 0.5);
        for (place, scores) in inputs[..PLACES * outputs].chunks_exact_mut(outputs).enumerate() {
            let is_absent = FITTED.contains(&place) && self.fitted.members[place - FITTED.start].is_none();
            if !stack.is_active(place) || is_absent {
                scores.fill(0.0);
                continue;
            }
            match task {
                Task::Regression if place == BASE => scores[0] = 0.0,
                Task::Binary if place == BASE => scores[0] = f64::ln((labels.count(1) + 0.5) / (labels.count(0) + 0.5)),
                _ if place == BASE => {
                    scores.iter_mut().enumerate().for_each(|(class, score)| *score = log_count(class))
                }
                Task::Regression if place == HISTORY.start => scores[0] = *last_target,
                _ if place == HISTORY.start => {
                    (0..outputs).for_each(|output| scores[output] = super::signed_target(task, *last_target, output));
                }
                _ if HISTORY.contains(&place) => scores.copy_from_slice(last_scores),
                _ => {}
            }
            if task == Task::Regression && place != BASE && !STREAMING.contains(&place) {
                scores[0] = scale.apply(scores[0]);
            }
            scores.iter_mut().for_each(|score| {
                *score = if score.is_nan() { 0.0 } else { score.clamp(-LARGEST_INPUT, LARGEST_INPUT) }
            });
        }
        // Without kernels the mixture stays linear, so that it has weights.
        if task == Task::Regression && self.kernels {
            stack.rein_in(inputs);
        }
    }

    fn score(&self, rows: Rows<'_>, at: usize, scratch: &mut Scratch, scores: &mut [f64]) {
        let (Scratch { order, row, views, work, inputs, .. }, outputs) = (scratch, scores.len());
        self.numbering.renumber(rows, at, (f64::NAN, 0.0), order, row);
        inputs.resize(PLACES * outputs, 0.0);
        self.streaming.predict(row.rows(), views, inputs, outputs);
        for (member, scores) in self.fitted.members.iter().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start)) {
            member.iter().for_each(|member| member.score(row.rows(), 0, work, scores));
        }
        let scale = self.streaming.target_scale();
        self.complete(scale, inputs, outputs);
        self.record.stack.mix(inputs, scores);
        scores.iter_mut().for_each(|score| *score = scale.undo(*score));
    }

    /// Each member scores `scratch.row` into `scratch.inputs`, and then learns from it.
    #[inline(always)]
    fn teach(&mut self, scratch: &mut Scratch, outputs: usize) -> Result<()> {
        let Scratch { row, views, work, inputs, .. } = scratch;
        inputs.resize(PLACES * outputs, 0.0);
        let (row, scale) = (row.rows(), self.streaming.target_scale());
        let target = self.streaming.scaler().map_target(row.targets()[0]);
        // The round trip through the scale takes the sting out of a wild target.
        let tamed = Row { target: scale.undo(target), ..row.row(0) };
        self.streaming.learn(row, views, inputs, outputs)?;
        for (member, scores) in self.fitted.members.iter_mut().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start))
        {
            if let Some(member) = member {
                member.score(row, 0, work, scores);
                member.learn(self.shape.task, tamed, work, scores);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn round(&mut self, rows: Rows<'_>, at: usize, scratch: &mut Scratch, scores: &mut [f64]) -> Result<()> {
        let (row, task, outputs) = (rows.row(at), self.shape.task, scores.len());
        self.admit(row.indices, row.dimension())?;
        // Only the ratios of weights count, so that their unit cannot overwhelm the priors.
        let (seen, mean_weight, mut weight) = (self.record.labels.rows() as f64, &mut self.record.mean_weight, 1.0);
        if row.weight != *mean_weight {
            *mean_weight += (row.weight - *mean_weight) / (seen + 1.0).min(1e4);
            weight = (row.weight / *mean_weight).clamp(1e-9, 1e4);
        }
        let (scale, scaled_target) = (self.streaming.target_scale(), self.streaming.scaler().map_target(row.target));
        self.numbering.renumber(rows, at, (row.target, weight), &mut scratch.order, &mut scratch.row);
        self.teach(scratch, outputs)?;
        self.complete(scale, &mut scratch.inputs, outputs);
        scratch.mixed.resize(outputs, 0.0);
        self.record.stack.mix(&scratch.inputs, &mut scratch.mixed[..outputs]);
        scores.iter_mut().zip(&scratch.mixed).for_each(|(score, &mixed)| *score = scale.undo(mixed));

        let (allowance, record) = (self.allowance(), &mut self.record);
        record.labels.observe(if task == Task::Regression {
            usize::from(scaled_target > 0.0)
        } else {
            row.target as usize
        });
        // Losses on sorted rows would teach the stack that the last class is the only one.
        let sorted = task != Task::Regression && record.labels.are_sorted();
        let mut has_drifted = false;
        if !sorted {
            let leader = &scratch.inputs[record.stack.leader() * outputs..][..outputs];
            record.last_scores.iter_mut().zip(leader).for_each(|(last, &score)| *last = scale.undo(score));
            record.last_target = scale.undo(scaled_target);
            let loss = record.stack.learn(
                task,
                &scratch.inputs,
                &mut scratch.mixed[..outputs],
                scaled_target.clamp(-LARGEST_INPUT, LARGEST_INPUT),
                weight,
            );
            has_drifted = record.alarm.rings(loss.min(1e12).sqrt());
            if record.labels.run_in_streaks() {
                HISTORY.for_each(|place| record.stack.admit(place));
            }
        }
        if has_drifted {
            self.restart()?;
        }
        self.fitted.offer(scratch.row.rows(), &self.shape, allowance, sorted, &mut self.record.stack);
        self.review();
        if sorted && !self.record.labels.are_all_alike() { self.rehearse(scratch) } else { Ok(()) }
    }

    /// Learns some kept rows again, so that the members do not forget the classes that are over.
    fn rehearse(&mut self, scratch: &mut Scratch) -> Result<()> {
        let mut rng = Rng::new(self.seed, !self.record.labels.rows());
        for _ in 0..REHEARSALS {
            let Some(kept) = Some(self.fitted.kept()).filter(|kept| !kept.is_empty()) else { break };
            scratch.row.clear();
            scratch.row.push_row(kept, rng.below(kept.len()));
            self.teach(scratch, self.shape.outputs())?;
        }
        Ok(())
    }

    fn notices(&self) -> Vec<String> {
        let stack = &self.record.stack;
        let notices = [
            (self.ignores_flags, "a portfolio scales for itself and has an intercept, whatever the flags say"),
            (self.record.is_cramped, "some members of the portfolio were dropped to stay within --max-memory"),
            (
                self.record.drifts > 0,
                "the loss rose sharply, as it does when the concept drifts, so new members were started",
            ),
            (
                stack.is_active(HISTORY.start),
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
        for (at, scores) in scores.chunks_exact_mut(self.shape.outputs()).enumerate().take(rows.len()) {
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
        for (at, scores) in scores.chunks_exact_mut(self.shape.outputs()).enumerate().take(rows.len()) {
            self.score(rows, at, &mut scratch, scores);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        let (was_binary, classes) = (self.shape.task == Task::Binary, self.shape.classes + 1);
        self.retire(Member::Paired.place());
        self.make_room(0, self.numbering.indices().len(), classes)?;
        self.streaming.add_class()?;
        self.fitted.members.iter_mut().flatten().for_each(|member| member.add_class(was_binary));
        self.shape = Shape::new(Task::Multiclass, classes, 0);
        self.record.last_scores = vec![0.0; classes];
        if was_binary {
            self.record.stack.doubt_all(1.0);
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let leader = match self.record.stack.leader() {
            place if FITTED.contains(&place) => self.fitted.name(place - FITTED.start),
            place => Member::ALL[place - STREAMING.start].name().to_owned(),
        };
        Status {
            support: self.fitted.members.iter().flatten().map(|member| member.basis.centres()).max().filter(|&n| n > 0),
            leader: Some(leader),
            notices: self.notices(),
            memory: self.numbering.memory() + self.streaming.memory() + self.fitted.memory(),
            ..Status::default()
        }
    }

    fn weights(&self) -> Option<Weights> {
        let (outputs, stack, scale) = (self.shape.outputs(), &self.record.stack, self.streaming.target_scale());
        let streaming =
            self.streaming.members().map(|(member, learner)| (member.place(), self.streaming.weights(member, learner)));
        let fitted = FITTED
            .zip(&self.fitted.members)
            .filter_map(|(place, member)| Some((place, member.as_ref()?.linear_weights(scale))));
        let indices = self.numbering.indices();
        let dimension = indices.iter().max().map_or(0, |&index| index as usize + 1);
        let members: Vec<(usize, Weights)> =
            streaming.chain(fitted).map(|(place, model)| Some((place, model?))).collect::<Option<_>>()?;
        let mut model = Weights { weights: vec![vec![0.0; dimension]; outputs], intercepts: vec![0.0; outputs] };
        let mut inputs = vec![0.0; PLACES * outputs];
        self.complete(scale, &mut inputs, outputs);
        for (place, member) in members {
            inputs[place * outputs..][..outputs].copy_from_slice(&member.intercepts);
            for (sums, weights) in model.weights.iter_mut().zip(&member.weights) {
                let numbered = indices.iter().zip(weights.iter().skip(1));
                numbered.for_each(|(&index, weight)| sums[index as usize] += stack.weight(place) * weight);
            }
        }
        stack.mix(&inputs, &mut model.intercepts);
        Some(unscaled(model, |_| Affine::IDENTITY, scale))
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let (theirs, base) = shard.downcast::<Self>()?;
        self.take_in(theirs, base, shard.alignment)
    }

    fn save(&self, out: &mut StateWriter) {
        out.put(&(self.numbering.indices(), &self.record, &self.fitted));
        self.streaming.save(out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let (indices, record, fitted): (Vec<u32>, Record, Fitted) = state.take()?;
        let is_usable = |value: &f64| crate::limits::is_usable(*value);
        let sound = record.stack.is_sound(self.shape.task)
            && record.alarm.is_sound()
            && record.labels.is_sound()
            && record.mean_weight >= 0.0
            && record.last_scores.len() == self.shape.outputs()
            && record.last_scores.iter().chain([&record.last_target, &record.mean_weight]).all(is_usable)
            && fitted.is_sound(&self.shape, indices.len());
        require(sound, "the portfolio is out of shape")?;
        let dimension = indices.iter().max().map_or(0.0, |&index| f64::from(index));
        self.max_memory.check(4.0 * dimension, "the model", "use a smaller one")?;
        (self.numbering, self.record, self.fitted) = (Numbering::from_indices(indices)?, record, fitted);
        self.streaming.load(state, &self.shape, self.max_memory)
    }
}
