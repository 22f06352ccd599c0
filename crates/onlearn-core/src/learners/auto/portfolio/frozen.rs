//! The mixture for rows that come long after the last label.
//!
//! From time to time the members are copied, and the copies learn no more. A second mixer learns how far each copy can
//! be trusted on the rows that follow, and its weights are then used on the members themselves.

use super::{LARGEST_INPUT, Portfolio, Scratch, mixer_of};
use crate::base::sampling::is_sampled;
use crate::features::stream::Reading;
use crate::learners::auto::ensemble::Ensemble;
use crate::learners::auto::member::{Kind, Member, Model, Starts, View};
use crate::learners::auto::mixer::Mixer;
use crate::state::require;
use crate::{Horizon, Result, Rows, Setup, StateReader, StateWriter, Task, Trials};

/// A few copies are all the evidence there is, and trees never extrapolate. So a numeric prediction stays near the
/// trees', within this part of each member's usual error, unless another member has erred so many times less.
const FARTHEST: f64 = 0.3;
const CLEARLY_BETTER: f64 = 2.0;
/// What a row counts for, since the rows that one copy is tried on are much alike.
const TRIAL_WEIGHT: f64 = 0.1;

/// The fewest rows for which copies are kept, when so many have been learned.
fn lifetime(rows: u64) -> u64 {
    (rows / 8).clamp(64, 1 << 17)
}

pub struct Frozen {
    pub mixer: Mixer,
    /// With the row at which they were made.
    copies: Option<(u64, Ensemble)>,
    reading: Reading,
    pub trials: Trials,
}

impl Frozen {
    fn of(mixer: Mixer) -> Box<Self> {
        Box::new(Self { mixer, copies: None, reading: Reading::default(), trials: Trials::default() })
    }

    pub fn add_class(&mut self, setup: &Setup) -> Result<()> {
        self.trials = Trials::default();
        self.copies.as_mut().map_or(Ok(()), |(_, copies)| copies.add_class(setup))
    }

    pub fn memory(&self) -> usize {
        self.copies.as_ref().map_or(0, |(_, copies)| copies.memory())
    }
}

/// The member that answers for an input. The trees, or else the first online member, stand in for one that is absent.
pub(super) fn stand_in(ensemble: &Ensemble, has_fits: bool, input: usize) -> usize {
    let is_online = |member: &Member| member.starts != Starts::AtFit && member.model.is_some();
    let member = &ensemble.members[input];
    if is_online(member) || has_fits && member.model.is_some() {
        return input;
    }
    let first = || ensemble.members.iter().position(|member| is_online(member) && member.view != View::Labels);
    ensemble.trees().or_else(first).unwrap_or(input)
}

impl Portfolio {
    pub(super) fn start_frozen(&mut self) {
        let is_waiting = |member: &Member| member.starts == Starts::WithPhrases && member.model.is_none();
        let trust = |_, member: &Member| if is_waiting(member) { 0.0 } else { member.frozen_trust };
        self.frozen = Some(Frozen::of(mixer_of(self.setup.shape.task, &self.ensemble.members, trust, 1.0)));
    }

    /// Members that were fitted anew at a recent drift know too little of what may come.
    pub(super) fn are_fits_settled(&self) -> bool {
        self.record.last_drift == 0 || self.rows().saturating_sub(self.record.last_drift) >= lifetime(self.rows())
    }

    pub(super) fn mix_frozen(
        &self,
        mixer: &Mixer,
        ensemble: &Ensemble,
        has_fits: bool,
        inputs: &mut [f64],
        mixed: &mut [f64],
    ) {
        let outputs = mixed.len();
        self.standardise(mixer, &ensemble.members, ensemble.viewer.target_scale(), inputs, outputs);
        for &input in mixer.active() {
            let source = stand_in(ensemble, has_fits, input);
            inputs.copy_within(source * outputs..(source + 1) * outputs, input * outputs);
        }
        if self.setup.shape.task == Task::Regression && !self.is_linear {
            let is_close =
                |&trees: &usize| mixer.recent_loss(trees) <= CLEARLY_BETTER * mixer.recent_loss(mixer.leader());
            let trees = ensemble.trees().filter(|&trees| mixer.is_active(trees)).filter(is_close);
            mixer.clamp_to(trees.unwrap_or(mixer.leader()), FARTHEST, inputs);
        }
        mixer.mix(inputs, mixed);
    }

    fn copy_members(&self) -> Result<(u64, Ensemble)> {
        let mut copies = self.ensemble.snapshot(&self.setup)?;
        let unsettled = copies.members.iter_mut().filter(|it| it.starts == Starts::AtFit && !self.are_fits_settled());
        unsettled.for_each(|member| member.model = None);
        Ok((self.rows(), copies))
    }

    /// Tries the copies on a row that is about to be learned.
    pub(super) fn try_frozen(&mut self, input: Rows<'_>, weight: f64, scratch: &mut Scratch) -> Result<()> {
        let Some(mut frozen) = self.frozen.take() else { return Ok(()) };
        let (rows, task, outputs) = (self.rows(), self.setup.shape.task, self.setup.shape.outputs());
        // A copy of trees that are soon to be grown anew would make them look worse than they are.
        let is_stale =
            |member: &Member| matches!(&member.model, Some(Model::Trees(trees)) if trees.state.frozen.age > 0);
        let are_current = || !self.ensemble.members.iter().any(is_stale);
        let (copied_at, copies) = match &mut frozen.copies {
            Some(kept) if rows.saturating_sub(kept.0) < lifetime(kept.0) || !are_current() => kept,
            expired => expired.insert(self.copy_members()?),
        };
        // Rows in streaks are much alike, so a few hundred of them tell all that the copies' lifetime can.
        let (bits, members) = ((lifetime(*copied_at) / 96).max(1).ilog2(), &mut scratch.members);
        let (fields, since) = (&self.ensemble.stream.fields, copied_at.saturating_sub(rows / 16));
        if is_sampled(rows, bits) && !fields.has_new_category(&members.views.reading.cells, since) {
            let scale = copies.viewer.target_scale();
            copies.stream.read(input, &mut frozen.reading);
            std::mem::swap(&mut frozen.reading, &mut members.views.reading);
            copies.predict(task, input.at_horizon(Horizon::Frozen).with_memo(None), members, outputs);
            std::mem::swap(&mut frozen.reading, &mut members.views.reading);
            scratch.mixed.resize(outputs, 0.0);
            // The classes' shares are not on trial. Stale ones would draw weight as an intercept that suits this copy alone.
            if let Some(prior) = copies.find(&Kind::Prior) {
                self.ensemble.stream.labels.prior_scores(task, &mut members.inputs[prior * outputs..][..outputs]);
            }
            let trend = copies.take_trend(members);
            self.mix_frozen(&frozen.mixer, copies, true, &mut members.inputs, &mut scratch.mixed);
            frozen.trials.push(
                input.row(0),
                scratch.mixed.iter().map(|&score| (scale.undo(score) + trend).max(self.least_score())),
            );
            let target = scale.apply(input.targets()[0]).clamp(-LARGEST_INPUT, LARGEST_INPUT);
            frozen.mixer.learn(task, &members.inputs, &mut scratch.mixed, (target, weight * TRIAL_WEIGHT), 1.0);
            frozen.mixer.keep_weights_positive();
        }
        self.frozen = Some(frozen);
        Ok(())
    }

    pub(super) fn save_frozen(&self, out: &mut StateWriter) {
        let copies = self.frozen.as_ref().and_then(|frozen| frozen.copies.as_ref());
        out.put("frozen", &(self.frozen.as_ref().map(|frozen| &frozen.mixer), copies.map(|copies| copies.0)));
        if let Some((_, copies)) = copies {
            copies.save(out);
        }
    }

    pub(super) fn load_frozen(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let (Some(mut mixer), copied_at): (Option<Mixer>, Option<u64>) = state.take("frozen")? else { return Ok(()) };
        mixer.baselines = self.mixer.baselines;
        let (frozen, members) = (self.frozen.insert(Frozen::of(mixer)), self.ensemble.members.len());
        if let Some(row) = copied_at {
            frozen.copies = Some((row, Ensemble::load(state, &self.setup, self.slots.len(), false)?));
        }
        let are_alike = frozen.copies.as_ref().is_none_or(|(_, copies)| copies.members.len() == members);
        require(
            are_alike && frozen.mixer.is_valid(self.setup.shape.task, members),
            "the frozen mixture is out of shape",
        )
    }
}
