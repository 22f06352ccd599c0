//! A portfolio's state, and its face as a learner.

mod frozen;
mod merging;
mod review;
mod round;
mod scoring;

use super::ensemble::{self, Ensemble};
use super::member::{Kind, Member, Model, View};
use super::mixer::Mixer;
use super::refits::{FIRST_FIT, Refits};
use super::roster::roster;
use crate::data::slots::Slots;
use crate::monitors::DriftDetector;
use crate::options::{FRESH, MAX_MEMORY};
use crate::state::require;
use crate::{Alarm, Learner, Optional, Result, Rows, Scale, Setup, Shape, Shard, StateReader, StateWriter, Status};
use crate::{Task, Trials, Weights};
use frozen::Frozen;
use serde::{Deserialize, Serialize};

/// Members' scores are held within this, so that one that has gone wild cannot take the mixture with it.
const LARGEST_INPUT: f64 = 1e4;
/// The mixture's lead over the prior counts up to this, so that the prior soon takes over if the mixture fails.
const MOST_LEAD: f64 = 20.0;
const LEAST_LEAD: f64 = -3.0;

/// How the mixture has fared.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    drift: DriftDetector,
    drifts: u64,
    alarms: Vec<Alarm>,
    last_drift: u64,
    /// The row at which dropped members were last tried again.
    last_retry: u64,
    /// The loss that the mixture has saved over the prior, in nats, up to [`MOST_LEAD`].
    lead: f64,
    /// Rises with each target that is far off its scale, and falls with each that is not.
    strays: u32,
    is_short_of_memory: bool,
}

#[derive(Default)]
struct Scratch {
    order: Vec<u32>,
    members: ensemble::Scratch,
    /// The trees' scores as they gave them.
    of_trees: Vec<f64>,
    mixed: Vec<f64>,
}

pub struct Portfolio {
    setup: Setup,
    /// Whether it keeps to what is fast and linear in the features, so that it has weights.
    is_linear: bool,
    slots: Slots,
    ensemble: Ensemble,
    mixer: Mixer,
    refits: Refits,
    record: Record,
    /// Once labels have been found to come in streaks.
    frozen: Option<Box<Frozen>>,
    scratch: Option<Box<Scratch>>,
}

/// A mixer of the prior and of the members that `trust` gives a share.
fn mixer_of(task: Task, members: &[Member], trust: impl Fn(usize, &Member) -> f64, boldness: f64) -> Mixer {
    let share = |(input, member): (usize, &Member)| {
        Some(trust(input, member)).filter(|&it| it > 0.0 || member.kind == Kind::Prior)
    };
    Mixer::new(task, &Vec::from_iter(members.iter().enumerate().map(share)), baselines(members), boldness)
}

fn baselines(members: &[Member]) -> u32 {
    members.iter().rev().fold(0, |bits, member| bits << 1 | u32::from(member.view == View::Labels))
}

impl Portfolio {
    pub fn new(setup: &Setup, is_linear: bool) -> Result<Self> {
        let (task, members) = (setup.shape.task, roster(setup, is_linear)?);
        let setup = Setup { shape: Shape::new(task, setup.shape.classes, 0), ..setup.clone() };
        // Most members aim at scores of ±1, which stand for larger log-odds.
        let mixer = mixer_of(task, &members, |_, member| member.trust, if task == Task::Binary { 2.0 } else { 4.0 });
        let (ensemble, refits, (slots, record)) =
            (Ensemble::new(&setup, members)?, Refits::at(FIRST_FIT), Default::default());
        Ok(Self { setup, is_linear, slots, ensemble, mixer, refits, record, frozen: None, scratch: None })
    }

    fn rows(&self) -> u64 {
        self.ensemble.stream.labels.rows()
    }

    fn leans_on_last_label(&self) -> bool {
        self.frozen.is_some() || self.ensemble.find(&Kind::LastLabel).is_some_and(|input| self.mixer.is_active(input))
    }

    fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        if self.setup.scale == Scale::None || !self.setup.intercept {
            notices.push("a portfolio scales for itself and has an intercept, whatever the flags say".to_owned());
        }
        if self.record.is_short_of_memory {
            notices.push(format!("some members of the portfolio were dropped to stay within {MAX_MEMORY}"));
        }
        if self.frozen.is_some() {
            notices.push(format!(
                "each label resembles the one before, so training leans on the latest label; predict and test do not, \
                 unless given {FRESH}"
            ));
        }
        notices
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
        let shape = Shape::new(Task::Multiclass, self.setup.shape.classes + 1, 0);
        let wider = Setup { shape, ..self.setup.clone() };
        self.ensemble.inputs(|member| !member.suits(&wider)).into_iter().for_each(|input| self.retire(input));
        self.make_room(self.slots.len(), wider.shape.classes)?;
        self.ensemble.add_class(&self.setup)?;
        self.refits.cancel();
        if let Some(frozen) = &mut self.frozen {
            frozen.add_class(&self.setup)?;
        }
        if std::mem::replace(&mut self.setup, wider).shape.task == Task::Binary {
            self.mixer.widen_all(1.0);
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let leader = &self.ensemble.members[self.mixer.leader()];
        let name = crate::text::printable(&leader.name);
        let centres = leader.newton().map(|newton| newton.basis.centres()).filter(|&centres| centres > 0);
        let frozen = self.frozen.as_ref().map_or(0, |frozen| frozen.memory());
        Status {
            support: self.ensemble.newtons().map(|newton| newton.basis.centres()).max().filter(|&centres| centres > 0),
            leader: Some(centres.map_or_else(|| name.to_string(), |centres| format!("{name}, {centres} centres"))),
            leans_on_last_label: self.leans_on_last_label(),
            notices: self.notices(),
            alarms: self.record.alarms.clone(),
            memory: self.slots.memory() + self.ensemble.memory() + self.refits.memory() + frozen,
            ..Status::default()
        }
    }

    fn save(&self, out: &mut StateWriter) {
        self.slots.save(out);
        out.put("mixer", &self.mixer);
        self.ensemble.save(out);
        out.put("refits", &self.refits);
        out.put("record", &self.record);
        self.save_frozen(out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        (self.slots, self.mixer) = (Slots::load(state, usize::MAX)?, state.take("mixer")?);
        self.ensemble = Ensemble::load(state, &self.setup, self.slots.len(), true)?;
        self.mixer.baselines = baselines(&self.ensemble.members);
        (self.refits, self.record) = (state.take("refits")?, state.take("record")?);
        let valid = self.mixer.is_valid(self.setup.shape.task, self.ensemble.members.len())
            && self.record.drift.is_valid()
            && self.record.lead.abs() <= MOST_LEAD
            && self.refits.is_valid(&self.setup.shape, self.slots.len());
        require(valid, "the portfolio is out of shape")?;
        self.load_frozen(state)
    }
}

impl Optional for Portfolio {
    fn fit(&mut self) -> Result<()> {
        for member in &mut self.ensemble.members {
            if let Some(Model::Trees(trees)) = &mut member.model {
                trees.conclude();
            }
        }
        Ok(())
    }

    fn take_frozen_trials(&mut self) -> Option<Trials> {
        self.frozen.as_mut().map(|frozen| std::mem::take(&mut frozen.trials))
    }

    fn weights(&self) -> Option<Weights> {
        self.mixed_weights()
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let (theirs, base) = shard.downcast::<Self>()?;
        self.take_in(theirs, base, shard.alignment)
    }
}
