//! One round of a portfolio: the members score the row, the mixer mixes their scores, and then all learn.

mod frozen;
mod merging;
mod review;

use super::basis::Work;
use super::budget::Budget;
use super::fitted::Fitted;
use super::members::{MOST_CLASSES_OF_TREES, View, roster};
use super::mixer::{BASE, FITTED, HISTORY, Mixer, STREAMING};
use super::newton::Newton;
use super::refit;
use super::streaming::{Streaming, Views};
use crate::contract::loss::sigmoid;
use crate::contract::loss::signed_target;
use crate::data::order::{DriftDetector, LabelOrder, MeanWeight, ShrinkDetector};
use crate::data::slots::Slots;
use crate::learners::boost;
use crate::stages::RowMap;
use crate::stages::renumber;
use crate::state::require;
use crate::{Affine, Batch, Learner, Result, Row, Rows, Scale, Setup, Shape, Shard, StateReader, StateWriter, Status};
use crate::{Horizon, Loss, Task, Weights};
use frozen::Frozen;
use onlearn_math::Rng;
use serde::{Deserialize, Serialize};

/// Members' scores are held within this, so that one that has gone wild cannot take the mixture with it.
const LARGEST_INPUT: f64 = 1e4;
/// How many of its usual errors a member may stray from the leader.
const FARTHEST: f64 = 4.0;
/// The mixture's lead over the prior counts up to this, so that the prior soon takes over if the mixture fails.
const MOST_LEAD: f64 = 20.0;
const LEAST_LEAD: f64 = -3.0;
/// The variance that the mixer's weights gain with each row, as a share of what they start with.
const DRIFT: f64 = 1e-5;
/// The rows without a change of concept after which they gain ever less.
const CALM_ROWS: f64 = 3000.0;
/// In a file sorted by class, the earlier rows that are learned again after each new one.
const REPLAYS: usize = 2;

/// All of the state but the members and the mixer.
#[derive(Serialize, Deserialize)]
struct Record {
    drift: DriftDetector,
    labels: LabelOrder,
    mean_weight: MeanWeight,
    /// The last target, and the leader's scores for it. Numbers are in the target's own units.
    last_target: f64,
    last_scores: Vec<f64>,
    drifts: u64,
    is_short_of_memory: bool,
}

/// What a portfolio with trees keeps besides.
#[derive(Serialize, Deserialize)]
struct Tabular {
    /// The loss that the mixture has saved over the prior, in nats, up to [`MOST_LEAD`].
    lead: f64,
    last_drift: u64,
    next_trial: u64,
    has_negative: bool,
    /// A moving mean of the rows by which labels are late.
    lateness: f64,
    /// Rises with each target that is far off its scale, and falls with each that is not.
    strays: u32,
    shrink: ShrinkDetector,
}

#[derive(Default)]
struct Scratch {
    order: Vec<u32>,
    row: Batch,
    views: Views,
    work: Work,
    inputs: Vec<f64>,
    /// The inputs as the members gave them.
    unmixed: Vec<f64>,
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
    tabular: Option<Tabular>,
    /// Once labels have been found to come in streaks.
    frozen: Option<Frozen>,
    scratch: Option<Box<Scratch>>,
}

/// `trust` has that of each streaming member.
fn first_mixer(task: Task, kernels: bool, trust: &[f64]) -> Mixer {
    // Until there are losses to go by, kernels are trusted most: they do best on most small tables.
    let mut shares = [&[0.0; STREAMING], trust].concat();
    shares[FITTED.start + refit::LINEAR] = 1.0;
    if kernels {
        shares[FITTED.start + refit::PLAIN] = 3.0;
        shares[FITTED.start + refit::LEARNED] = 3.0;
    }
    // Most members aim at scores of ±1, which stand for larger log-odds.
    Mixer::new(task, &shares, if task == Task::Binary { 2.0 } else { 4.0 })
}

impl Portfolio {
    pub fn new(setup: &Setup, kernels: bool) -> Result<Self> {
        let shape = Shape::new(setup.shape.task, setup.shape.classes, 0);
        let setup = Setup { shape: shape.clone(), ..setup.clone() };
        let (members, trust): (Vec<_>, Vec<_>) = roster(&setup, !kernels).into_iter().unzip();
        let record = Record {
            drift: DriftDetector::default(),
            labels: LabelOrder::default(),
            mean_weight: MeanWeight::default(),
            last_target: 0.0,
            last_scores: vec![0.0; shape.outputs()],
            drifts: 0,
            is_short_of_memory: false,
        };
        let tabular = kernels.then_some(Tabular {
            lead: 0.0,
            last_drift: 0,
            next_trial: review::FIRST_TRIAL,
            has_negative: false,
            lateness: 0.0,
            strays: 0,
            shrink: ShrinkDetector::default(),
        });
        Ok(Self {
            tabular,
            frozen: None,
            kernels,
            slots: Slots::default(),
            mixer: first_mixer(shape.task, kernels, &trust),
            streaming: Streaming::new(&setup, members)?,
            setup,
            fitted: Fitted::new(kernels),
            record,
            scratch: None,
        })
    }

    fn budget(&self) -> Budget {
        Budget { kernels: self.kernels, bytes: 0.5 * self.setup.max_memory.0 as f64, seed: self.setup.seed }
    }

    /// The input of the trees, while they are a member.
    fn trees(&self) -> Option<usize> {
        self.streaming.active().find(|member| member.1 == View::Input).map(|member| member.0)
    }

    /// Puts the one row of `input` into `scratch.row` by its slots. A time is never extrapolated: it is held within
    /// those seen, and a clock's is left out.
    #[inline]
    fn renumber(&self, input: Rows<'_>, label: (f64, f64), Scratch { order, row, .. }: &mut Scratch) {
        renumber(&self.slots, input, 0, label, order, row);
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
    fn complete(&self, mixer: &Mixer, fitted: &[Option<Newton>], scale: Affine, inputs: &mut [f64], outputs: usize) {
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
    fn mix(&self, scale: Affine, inputs: &mut [f64], mixed: &mut [f64]) {
        self.complete(&self.mixer, &self.fitted.members, scale, inputs, mixed.len());
        // Without kernels the mixture stays linear, so that it has weights.
        if self.setup.shape.task == Task::Regression && self.kernels {
            self.mixer.clamp_to(self.mixer.leader(), FARTHEST, inputs);
        }
        self.mixer.mix(inputs, mixed);
    }

    fn least_score(&self) -> f64 {
        let is_positive = self.setup.shape.task == Task::Regression
            && self.tabular.as_ref().is_some_and(|tabular| !tabular.has_negative);
        if is_positive { 0.0 } else { f64::MIN }
    }

    /// Turns a mixture into the portfolio's scores, in the target's units.
    #[inline(always)]
    fn conclude(&self, horizon: Horizon, scratch: &Scratch, scale: Affine, scores: &mut [f64]) {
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
    fn consult(&self, streaming: &Streaming, fitted: &[Option<Newton>], input: Rows<'_>, scratch: &mut Scratch) {
        let (Scratch { row, views, work, inputs, .. }, outputs) = (scratch, self.setup.shape.outputs());
        inputs.resize(self.mixer.inputs() * outputs, 0.0);
        streaming.predict([input, row.rows()], views, inputs, outputs);
        for (member, scores) in fitted.iter().zip(inputs.chunks_exact_mut(outputs).skip(FITTED.start)) {
            member.iter().for_each(|member| member.score(row.rows(), 0, work, scores));
        }
    }

    fn score(&self, input: Rows<'_>, scratch: &mut Scratch, scores: &mut [f64]) {
        let (frozen, scale) =
            (self.frozen.as_ref().filter(|_| input.horizon() == Horizon::Frozen), self.streaming.target_scale());
        self.streaming.read(input, &mut scratch.views);
        self.renumber(input, (f64::NAN, 0.0), scratch);
        self.consult(&self.streaming, &self.fitted.members, input, scratch);
        scratch.unmixed.clone_from(&scratch.inputs);
        match frozen {
            Some(frozen) => self.mix_frozen(frozen, &mut scratch.inputs, scores),
            None => self.mix(scale, &mut scratch.inputs, scores),
        }
        self.conclude(input.horizon(), scratch, scale, scores);
    }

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
    fn learn_rows(&mut self, rows: Rows<'_>, are_new: bool, scores: &mut [f64]) -> Result<()> {
        let (mut scratch, rows) = (self.scratch.take().unwrap_or_default(), rows.at_horizon(Horizon::Fresh));
        for (input, scores) in rows.chunks(1).zip(scores.chunks_exact_mut(self.setup.shape.outputs())) {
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
        self.admit_features_of(input)?;
        match is_new {
            true => self.streaming.admit(input, &mut scratch.views),
            false => self.streaming.read(input, &mut scratch.views),
        }
        let weight = self.record.mean_weight.relative(row.weight, self.record.labels.rows());
        let (scale, scaled_target) = (self.streaming.target_scale(), self.streaming.scaler().map_target(row.target));
        self.renumber(input, (row.target, weight), scratch);
        if self.frozen.is_some() && is_new {
            self.try_frozen(input, weight, scratch);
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
        if !sorted && self.judge(scale, (scaled_target, weight), scratch, outputs) {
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
                self.mixer.is_active(HISTORY.start) && self.frozen.is_none(),
                "each label resembles the one before, so the model leans on the latest label; for a model that \
                 predicts far beyond its last row, train with --shuffle",
            ),
            (
                self.frozen.is_some(),
                "each label resembles the one before, so training leans on the latest label; predict and test do not, \
                 unless given --fresh",
            ),
        ];
        notices.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice.to_owned()).collect()
    }
}

impl Learner for Portfolio {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        self.learn_rows(rows, true, scores)
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let mut scratch = Scratch::default();
        for (input, scores) in rows.chunks(1).zip(scores.chunks_exact_mut(self.setup.shape.outputs())) {
            self.score(input, &mut scratch, scores);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        let (was_binary, classes) = (self.setup.shape.task == Task::Binary, self.setup.shape.classes + 1);
        let is_unsuited = |view: View| view == View::Pairs || view.is_tabular() && classes > MOST_CLASSES_OF_TREES;
        let unsuited: Vec<usize> =
            self.streaming.active().filter(|member| is_unsuited(member.1)).map(|member| member.0).collect();
        unsuited.into_iter().for_each(|input| self.retire(input));
        self.make_room(self.slots.len(), classes)?;
        self.streaming.add_class(was_binary)?;
        self.fitted.add_class(was_binary);
        self.frozen.iter_mut().try_for_each(|frozen| frozen.add_class(was_binary))?;
        self.setup.shape = Shape::new(Task::Multiclass, classes, 0);
        self.record.last_scores = vec![0.0; classes];
        if was_binary {
            self.mixer.widen_all(1.0);
        }
        Ok(())
    }

    fn settle(&self) {
        self.streaming.active().for_each(|(.., learner)| learner.settle());
    }

    fn take_frozen_trials(&mut self) -> Option<crate::Trials> {
        self.frozen.as_mut().map(|frozen| std::mem::take(&mut frozen.trials))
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
            memory: self.slots.memory()
                + self.streaming.memory()
                + self.fitted.memory()
                + self.frozen.as_ref().map_or(0, Frozen::memory),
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
        self.complete(mixer, &self.fitted.members, scale, &mut inputs, outputs);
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
        out.put("tabular", &(&self.tabular, self.frozen.is_some()));
        self.frozen.iter().for_each(|frozen| frozen.save(out));
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.slots = Slots::load(state, usize::MAX)?;
        (self.mixer, self.record, self.fitted) = (state.take("mixer")?, state.take("record")?, state.take("fitted")?);
        let (members, record) = (self.streaming.load(state, &self.setup)?, &self.record);
        let is_usable = |value: &f64| crate::limits::is_usable(*value);
        let valid = self.mixer.is_valid(self.setup.shape.task, members)
            && record.drift.is_valid()
            && record.labels.is_valid()
            && record.mean_weight.is_valid()
            && record.last_scores.len() == self.setup.shape.outputs()
            && record.last_scores.iter().chain([&record.last_target]).all(is_usable)
            && self.fitted.is_valid(&self.setup.shape, self.slots.len());
        require(valid, "the portfolio is out of shape")?;
        let has_frozen: bool;
        (self.tabular, has_frozen) = state.take_or_default("tabular")?;
        let has_tokens = self.streaming.active().any(|member| member.1 == View::Tokens);
        let is_steady = self.tabular.as_ref().is_none_or(|tabular| tabular.lead.abs() <= MOST_LEAD);
        require(is_steady && (self.streaming.fields.is_some() || !has_tokens), "the portfolio is out of shape")?;
        self.frozen = has_frozen.then(|| self.load_frozen(state)).transpose()?;
        Ok(())
    }
}
