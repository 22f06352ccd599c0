//! The mixture for rows that come long after the last label.
//!
//! From time to time the members are copied, and the copies learn no more. A second mixer learns how far each copy can
//! be trusted on the rows that follow, and its weights are then used on the members themselves.

use super::{Portfolio, Scratch};
use crate::learners::auto::members::Starts;
use crate::learners::auto::mixer::{BASE, FITTED, Mixer, STREAMING};
use crate::learners::auto::newton::Newton;
use crate::learners::auto::refit::{LEARNED, LINEAR, PLAIN};
use crate::learners::auto::sampling::is_sampled;
use crate::learners::auto::streaming::Streaming;
use crate::state::require;
use crate::{Affine, Horizon, Result, Rows, StateReader, StateWriter, Task, Trials};

type Fitted = [Option<Newton>; FITTED.end - FITTED.start];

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
    mixer: Mixer,
    streaming: Streaming,
    fitted: Fitted,
    copied_at: u64,
    pub trials: Trials,
}

impl Frozen {
    pub fn admit(&mut self, input: usize) {
        self.mixer.admit(input);
    }

    pub fn add_class(&mut self, was_binary: bool) -> Result<()> {
        self.fitted.iter_mut().flatten().for_each(|member| member.add_class(was_binary));
        self.trials = Trials::default();
        self.streaming.add_class(was_binary)
    }

    pub fn memory(&self) -> usize {
        self.streaming.memory() + self.fitted.iter().flatten().map(Newton::memory).sum::<usize>()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("frozen", &(&self.mixer, &self.fitted, self.copied_at));
        self.streaming.save(out);
    }
}

impl Portfolio {
    pub(super) fn start_frozen(&self) -> Frozen {
        let mut shares = vec![0.0; self.mixer.inputs()];
        shares[BASE] = 0.02;
        [LINEAR, PLAIN, LEARNED].into_iter().for_each(|slot| shares[FITTED.start + slot] = 0.1);
        for input in self.mixer.streaming() {
            let member = self.streaming.member(input);
            if member.starts != Starts::WithPhrases || self.mixer.is_active(input) {
                shares[input] = member.frozen_trust.clamp(0.0, 1.0);
            }
        }
        self.copy_members(Mixer::new(self.setup.shape.task, &shares, 1.0))
    }

    fn copy_members(&self, mixer: Mixer) -> Frozen {
        let is_settled = self.are_fitted_settled();
        let fitted =
            self.fitted.members.each_ref().map(|member| member.as_ref().filter(|_| is_settled).map(Newton::snapshot));
        Frozen {
            mixer,
            streaming: self.streaming.snapshot(),
            fitted,
            copied_at: self.record.labels.rows(),
            trials: Trials::default(),
        }
    }

    /// Members that were fitted anew at a recent drift know too little of what may come.
    fn are_fitted_settled(&self) -> bool {
        let (rows, last_drift) =
            (self.record.labels.rows(), self.tabular.as_ref().map_or(0, |tabular| tabular.last_drift));
        last_drift == 0 || rows.saturating_sub(last_drift) >= lifetime(rows)
    }

    /// Brings the inputs to one scale. The trees, or else the first member, stand in for one that is absent.
    fn complete_frozen(
        &self,
        mixer: &Mixer,
        (streaming, fitted): (&Streaming, &[Option<Newton>]),
        scale: Affine,
        inputs: &mut [f64],
    ) {
        let outputs = self.setup.shape.outputs();
        self.complete(mixer, fitted, scale, inputs, outputs);
        let is_present = |input: usize| match input.checked_sub(STREAMING) {
            Some(_) => streaming.member(input).learner.is_some(),
            None => input == BASE || fitted.get(input.wrapping_sub(FITTED.start)).is_some_and(Option::is_some),
        };
        let stand_in = self.trees().into_iter().chain([STREAMING]).find(|&input| is_present(input)).unwrap_or(BASE);
        for &input in mixer.active().iter().filter(|&&input| !is_present(input)) {
            inputs.copy_within(stand_in * outputs..(stand_in + 1) * outputs, input * outputs);
        }
        if self.setup.shape.task == Task::Regression {
            let is_close =
                |&trees: &usize| mixer.recent_loss(trees) <= CLEARLY_BETTER * mixer.recent_loss(mixer.leader());
            let anchor =
                self.trees().filter(|&trees| mixer.is_active(trees)).filter(is_close).unwrap_or(mixer.leader());
            mixer.clamp_to(anchor, FARTHEST, inputs);
        }
    }

    pub(super) fn mix_frozen(&self, frozen: &Frozen, inputs: &mut [f64], scores: &mut [f64]) {
        let none = Fitted::default();
        let fitted = if self.are_fitted_settled() { &self.fitted.members } else { &none };
        self.complete_frozen(&frozen.mixer, (&self.streaming, fitted), self.streaming.target_scale(), inputs);
        frozen.mixer.mix(inputs, scores);
    }

    /// Tries the copies on a row that is about to be learned.
    pub(super) fn try_frozen(&mut self, input: Rows<'_>, weight: f64, scratch: &mut Scratch) {
        let Some(mut frozen) = self.frozen.take() else { return };
        let (rows, task, outputs) = (self.record.labels.rows(), self.setup.shape.task, self.setup.shape.outputs());
        // A copy of trees that are soon to be grown anew would make them look worse than they are.
        let are_current = || self.streaming.active().all(|(.., learner)| learner.staleness() == 0);
        if rows.saturating_sub(frozen.copied_at) >= lifetime(frozen.copied_at) && are_current() {
            frozen = Frozen { trials: frozen.trials, ..self.copy_members(frozen.mixer) };
        }
        // Rows in streaks are much alike, so a few hundred of them tell all that the copies' lifetime can.
        let bits = (lifetime(frozen.copied_at) / 96).max(1).ilog2();
        let is_new = |fields: &crate::data::fields::Fields| {
            fields.has_new_category(&scratch.views.cells, frozen.copied_at.saturating_sub(rows / 16))
        };
        if is_sampled(rows, bits) && !self.streaming.fields.as_ref().is_some_and(is_new) {
            let scale = frozen.streaming.target_scale();
            self.consult(&frozen.streaming, &frozen.fitted, input.at_horizon(Horizon::Frozen), scratch);
            self.complete_frozen(&frozen.mixer, (&frozen.streaming, &frozen.fitted), scale, &mut scratch.inputs);
            scratch.mixed.resize(outputs, 0.0);
            frozen.mixer.mix(&scratch.inputs, &mut scratch.mixed);
            frozen
                .trials
                .push(input.row(0), scratch.mixed.iter().map(|&score| scale.undo(score).max(self.least_score())));
            let label = (
                scale.apply(input.targets()[0]).clamp(-super::LARGEST_INPUT, super::LARGEST_INPUT),
                weight * TRIAL_WEIGHT,
            );
            frozen.mixer.learn(task, &scratch.inputs, &mut scratch.mixed, label, super::DRIFT);
            frozen.mixer.keep_weights_positive();
        }
        self.frozen = Some(frozen);
    }

    pub(super) fn load_frozen(&self, state: &mut StateReader<'_>) -> Result<Frozen> {
        let ((mixer, fitted, copied_at), shape): ((Mixer, Fitted, u64), _) = (state.take("frozen")?, &self.setup.shape);
        let mut streaming = Streaming::new(&self.setup, Vec::new())?;
        let members = streaming.load(state, &self.setup)?;
        let valid = mixer.is_valid(shape.task, members)
            && mixer.inputs() == self.mixer.inputs()
            && mixer.streaming().all(|input| streaming.member(input).view == self.streaming.member(input).view)
            && (self.streaming.fields.is_some() || streaming.active().all(|member| !member.1.is_tabular()))
            && fitted.iter().flatten().all(|member| member.can_score(shape.outputs(), self.slots.len()));
        require(valid, "the mixture for later rows is out of shape")?;
        Ok(Frozen { mixer, streaming, fitted, copied_at, trials: Trials::default() })
    }
}
