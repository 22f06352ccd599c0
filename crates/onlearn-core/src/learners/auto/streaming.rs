//! The members whose cost follows a row's nonzeros, and the views of a row that they learn from.

use super::common::is_sampled;
use super::members::{Member, Starts, View};
use super::mixer::STREAMING;
use crate::stages::{Pairs, Policy, RowMap, Standard, UNHASHED_PAIRS};
use crate::state::require;
use crate::{Affine, Alignment, Batch, Learner, Result, Rows, Setup, Shard, StateReader, StateWriter, Weights};

/// A classifier's scales follow every row at first, and later only a sample, which saves a fifth of the time.
fn sample_bits(rows: u64) -> u32 {
    match rows {
        ..=4096 => 0,
        4097..=32_768 => 3,
        _ => 5,
    }
}

/// The most entries of a row that are multiplied, which bounds its cost.
const MOST_FACTORS: usize = 48;

/// One row, raw, standardised and in pairs, each with a constant at index 0.
#[derive(Default)]
pub struct Views {
    raw: Batch,
    scaled: Batch,
    factors: Batch,
    paired: Batch,
}

impl Views {
    fn of(&self, view: View) -> Rows<'_> {
        match view {
            View::Raw => self.raw.rows(),
            View::Pairs => self.paired.rows(),
            View::Scaled => self.scaled.rows(),
        }
    }
}

pub struct Streaming {
    scaler: Standard,
    rows: u64,
    /// The raw view's constant: a typical value of the first row that had any, since 1 would drown small values.
    constant: f64,
    members: Vec<Member>,
}

impl Streaming {
    pub fn new(setup: &Setup, mut members: Vec<Member>) -> Result<Self> {
        members
            .iter_mut()
            .filter(|member| member.starts != Starts::AfterDrift)
            .try_for_each(|first| first.start(setup))?;
        Ok(Self {
            scaler: Standard::new(Policy::Moving, setup.shape.task, setup.max_memory),
            rows: 0,
            constant: 0.0,
            members,
        })
    }

    /// Starts a member afresh.
    pub fn start(&mut self, input: usize, setup: &Setup) -> Result<()> {
        self.members[input - STREAMING].started_at = self.rows;
        self.members[input - STREAMING].start(setup)
    }

    pub fn retire(&mut self, input: usize) {
        self.members[input - STREAMING].learner = None;
    }

    pub fn member(&self, input: usize) -> &Member {
        &self.members[input - STREAMING]
    }

    /// The members that are learning, with their inputs of the mixer.
    pub fn active(&self) -> impl DoubleEndedIterator<Item = (usize, View, &dyn Learner)> {
        let members = self.members.iter().enumerate();
        members.filter_map(|(at, member)| Some((STREAMING + at, member.view, member.learner.as_deref()?)))
    }

    pub fn scaler(&self) -> &Standard {
        &self.scaler
    }

    /// The scale on which these members predict a numeric target.
    pub fn target_scale(&self) -> Affine {
        self.scaler.target_scale().unwrap_or(Affine::IDENTITY)
    }

    /// The bytes that `members` of these take for so many features and outputs, with room to grow.
    pub fn memory_for(members: usize, features: usize, outputs: usize) -> f64 {
        features as f64 * (120.0 + 20.0 * members as f64 * outputs as f64)
    }

    #[inline]
    fn look(&self, row: Rows<'_>, views: &mut Views) {
        let Views { raw, scaled, factors, paired } = views;
        let is_wanted = |wanted: View| self.active().any(|(_, view, _)| view == wanted);
        if is_wanted(View::Scaled) || is_wanted(View::Pairs) {
            scaled.clear();
            scaled.push(0, 1.0);
            self.scaler.push_row(row, 0, scaled);
        }
        if is_wanted(View::Pairs) {
            let row = scaled.rows().row(0);
            let early = row.entries().take_while(|&(index, _)| index < UNHASHED_PAIRS as usize).take(MOST_FACTORS);
            factors.clear();
            early.for_each(|(index, value)| factors.push(index as u32, value));
            factors.end_row(row.target, row.weight);
            paired.clear();
            Pairs::default().push_row(factors.rows(), 0, paired);
        }
        if is_wanted(View::Raw) {
            raw.clear();
            raw.push(0, self.constant);
            raw.push_row(row, 0);
            // A long document counts for no more than a short one.
            raw.weights[0] /= onlearn_math::dot(&raw.values, &raw.values).clamp(1e-30, 1e30);
        }
    }

    /// Writes each member's scores for the one `row` into `inputs`.
    pub fn predict(&self, row: Rows<'_>, views: &mut Views, inputs: &mut [f64], outputs: usize) {
        self.look(row, views);
        for (input, view, learner) in self.active() {
            learner.predict(views.of(view), &mut inputs[input * outputs..][..outputs]);
        }
    }

    /// As [`Self::predict`], and then learns from the row.
    #[inline]
    pub fn learn(&mut self, row: Rows<'_>, views: &mut Views, inputs: &mut [f64], outputs: usize) -> Result<()> {
        self.look(row, views);
        for (input, member) in (STREAMING..).zip(&mut self.members) {
            if let Some(learner) = &mut member.learner {
                learner.learn(views.of(member.view), &mut inputs[input * outputs..][..outputs])?;
            }
        }
        if let values @ [_, ..] = row.row(0).values
            && self.constant == 0.0
        {
            self.constant = (values.iter().map(|value| value.abs()).sum::<f64>() / values.len() as f64).min(1.0);
        }
        self.rows = self.rows.wrapping_add(1);
        if is_sampled(self.rows, sample_bits(self.rows)) || self.scaler.target_scale().is_some() {
            self.scaler.observe(row, 0)
        } else {
            Ok(())
        }
    }

    /// A member's weights on the raw features, for the target on its scale.
    pub fn weights(&self, view: View, learner: &dyn Learner) -> Option<Weights> {
        let mut model = learner.weights().filter(|_| view != View::Pairs)?;
        let constant = if view == View::Raw { self.constant } else { 1.0 };
        for (weights, intercept) in model.weights.iter_mut().zip(&mut model.intercepts) {
            *intercept += constant * weights.remove(&0).unwrap_or(0.0);
        }
        Some(if view == View::Raw { model } else { model.unscaled(|index| self.scaler.scale(index), Affine::IDENTITY) })
    }

    /// Merges each member that both sides have. `alignment` is between the numberings.
    pub fn merge(&mut self, theirs: &Self, base: Option<&Self>, alignment: &Alignment) -> Result<()> {
        let scaled = Alignment { constant: Some(0), ..self.scaler.align(&theirs.scaler, alignment)? };
        // Restarted members began at different rows, and pairs are of different features, so they stay as they are.
        for ours in self.members.iter_mut().filter(|ours| ours.starts != Starts::AfterDrift && ours.view != View::Pairs)
        {
            let is_alike = |member: &&Member| member.name == ours.name;
            let Some(member) = theirs.members.iter().find(is_alike) else { continue };
            // A member that has started again holds none of the base's rows.
            let base = base.and_then(|base| base.members.iter().find(is_alike));
            let base =
                base.filter(|base| base.started_at == member.started_at).and_then(|base| base.learner.as_deref());
            let alignment = if ours.view == View::Raw { alignment } else { &scaled };
            if let (Some(ours), Some(learner)) = (&mut ours.learner, member.learner.as_deref()) {
                ours.merge(Shard { learner, base, alignment })?;
            }
        }
        Ok(())
    }

    pub fn add_class(&mut self) -> Result<()> {
        self.members.iter_mut().flat_map(|member| &mut member.learner).try_for_each(|learner| learner.add_class())
    }

    pub fn memory(&self) -> usize {
        self.scaler.memory() + self.active().map(|(.., learner)| learner.status().memory).sum::<usize>()
    }

    pub fn save(&self, out: &mut StateWriter) {
        self.scaler.save(out);
        out.put("streaming", &(self.rows, self.constant));
        out.put("members", &self.members);
        for member in &self.members {
            out.put("is active", &member.learner.is_some());
            member.learner.iter().for_each(|learner| learner.save(out));
        }
    }

    /// Returns the number of members.
    pub fn load(&mut self, state: &mut StateReader<'_>, setup: &Setup) -> Result<usize> {
        self.scaler.load(state)?;
        (self.rows, self.constant) = state.take("streaming")?;
        require((0.0..=1.0).contains(&self.constant), "a constant is out of range")?;
        self.members = state.take("members")?;
        for member in &mut self.members {
            if state.take("is active")? {
                member.start(setup)?;
                member.learner.iter_mut().try_for_each(|learner| learner.load(state))?;
            }
        }
        Ok(self.members.len())
    }
}
