//! The members whose cost follows a row's nonzeros, and the views of a row that they learn from.

use super::members::{Member, Starts, View};
use super::mixer::STREAMING;
use super::sampling::is_sampled;
use crate::data::fields::{Cell, Fields};
use crate::data::tallies::channels;
use crate::stages::{Pairs, Policy, RowMap, Standard, UNHASHED_PAIRS};
use crate::state::require;
use crate::{Affine, Alignment, Batch, Learner, Result, Rows, Setup, Shard, StateReader, StateWriter, Task};
use crate::{ColumnKind, Weights};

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

/// One row in each [`View`], with a constant at index 0.
#[derive(Default)]
pub struct Views {
    raw: Batch,
    scaled: Batch,
    factors: Batch,
    paired: Batch,
    pub cells: Vec<Cell>,
    tokens: Batch,
    phrases: Batch,
}

impl Views {
    fn of<'a>(&'a self, view: View, input: Rows<'a>) -> Rows<'a> {
        match view {
            View::Input => input,
            View::Tokens => self.tokens.rows(),
            View::Phrases => self.phrases.rows(),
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
    /// For the members that see a table.
    pub fields: Option<Fields>,
}

fn new_fields(setup: &Setup) -> Fields {
    Fields::new(channels(setup.shape.task, setup.shape.classes), false, setup.max_memory.0 as f64)
}

impl Streaming {
    pub fn new(setup: &Setup, mut members: Vec<Member>) -> Result<Self> {
        members
            .iter_mut()
            .filter(|member| matches!(member.starts, Starts::First | Starts::FirstAndAfterDrift))
            .try_for_each(|first| first.start(setup))?;
        Ok(Self {
            fields: members.iter().any(|member| member.view.is_tabular()).then(|| new_fields(setup)),
            scaler: Standard::new(Policy::Moving, setup.shape.task, setup.max_memory),
            rows: 0,
            constant: 0.0,
            members,
        })
    }

    /// The members as they are now, for the frozen horizon.
    pub fn snapshot(&self) -> Self {
        let members = self.members.iter().map(Member::snapshot).collect();
        Self { scaler: self.scaler.clone(), members, fields: None, ..*self }
    }

    /// Starts a member afresh.
    pub fn start(&mut self, input: usize, setup: &Setup) -> Result<()> {
        self.members[input - STREAMING].started_at = self.rows;
        self.members[input - STREAMING].start(setup)
    }

    /// Forgets the scales, and starts afresh the members that learned on them.
    pub fn rescale(&mut self, setup: &Setup) -> Result<()> {
        self.scaler = Standard::new(Policy::Moving, setup.shape.task, setup.max_memory);
        let scaled: Vec<usize> =
            self.active().filter(|member| member.1 != View::Input).map(|member| member.0).collect();
        scaled.into_iter().try_for_each(|input| self.start(input, setup))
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

    /// Finds the cells and the tokens of the one row of `input`.
    pub fn read(&self, input: Rows<'_>, views: &mut Views) {
        if let Some(fields) = &self.fields {
            fields.read(input, 0, &mut views.cells);
            Self::tokenise(fields, views);
        }
    }

    /// The same for a row that is to be learned.
    pub fn admit(&mut self, input: Rows<'_>, views: &mut Views) {
        if let Some(fields) = &mut self.fields {
            fields.admit(input, 0);
            fields.read(input, 0, &mut views.cells);
            fields.intern_all(&mut views.cells);
            Self::tokenise(fields, views);
        }
    }

    fn tokenise(fields: &Fields, Views { cells, tokens, .. }: &mut Views) {
        tokens.clear();
        tokens.indices.push(0);
        fields.tokens_of(cells, &mut tokens.indices);
        tokens.indices.sort_unstable();
        tokens.values.resize(tokens.indices.len(), 1.0);
        tokens.end_row(0.0, 0.0);
    }

    #[inline]
    fn look(&self, [input, row]: [Rows<'_>; 2], views: &mut Views) {
        let Views { raw, scaled, factors, paired, tokens, phrases, .. } = views;
        if !tokens.is_empty() {
            (tokens.targets[0], tokens.weights[0]) = (self.scaler.map_target(row.targets()[0]), row.weights()[0]);
        }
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
        if is_wanted(View::Phrases) {
            phrases.clear();
            phrases.push(0, 1.0);
            let text =
                input.row(0).entries().filter(|&(index, _)| input.column_of(index as u32).kind == ColumnKind::Text);
            text.for_each(|(index, _)| phrases.push(index as u32, 1.0));
            phrases.end_row(self.scaler.map_target(row.targets()[0]), row.weights()[0]);
        }
        if is_wanted(View::Raw) {
            raw.clear();
            raw.push(0, self.constant);
            raw.push_row(row, 0);
            // A long document counts for no more than a short one.
            raw.weights[0] /= onlearn_math::dot(&raw.values, &raw.values).clamp(1e-30, 1e30);
        }
    }

    /// Writes each member's scores into `inputs`. `row` is the one row of `input` by its slots.
    pub fn predict(&self, [input, row]: [Rows<'_>; 2], views: &mut Views, inputs: &mut [f64], outputs: usize) {
        self.look([input, row], views);
        for (at, view, learner) in self.active() {
            learner.predict(views.of(view, input), &mut inputs[at * outputs..][..outputs]);
        }
    }

    /// As [`Self::predict`], and then learns from the row. The members that see a table learn only a row that `is_new`.
    #[inline]
    pub fn learn(
        &mut self,
        [input, row]: [Rows<'_>; 2],
        is_new: bool,
        views: &mut Views,
        inputs: &mut [f64],
        outputs: usize,
    ) -> Result<()> {
        self.look([input, row], views);
        for (at, member) in (STREAMING..).zip(&mut self.members) {
            let (rows, scores) = (views.of(member.view, input), &mut inputs[at * outputs..][..outputs]);
            match &mut member.learner {
                Some(learner) if is_new || !member.view.is_tabular() => learner.learn(rows, scores)?,
                Some(learner) => learner.predict(rows, scores),
                None => {}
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
        let mut model = learner.weights().filter(|_| matches!(view, View::Raw | View::Scaled))?;
        let constant = if view == View::Raw { self.constant } else { 1.0 };
        for (weights, intercept) in model.weights.iter_mut().zip(&mut model.intercepts) {
            *intercept += constant * weights.remove(&0).unwrap_or(0.0);
        }
        Some(if view == View::Raw { model } else { model.unscaled(|index| self.scaler.scale(index), Affine::IDENTITY) })
    }

    /// Merges the members that see a table. `alignment` is between the portfolios' inputs.
    pub fn merge_tabular(
        &mut self,
        theirs: &Self,
        base: Option<&Self>,
        tasks: [Task; 3],
        alignment: &Alignment,
    ) -> Result<()> {
        let (Some(fields), Some(their_fields)) = (&mut self.fields, &theirs.fields) else { return Ok(()) };
        let (index, class) = (|index: u32| alignment.index(index as usize) as u32, |class| alignment.class(class));
        let (_, indices) =
            fields.merge((their_fields, base.and_then(|base| base.fields.as_ref())), tasks, index, class);
        let scales = [theirs.scaler.target_scale(), self.scaler.target_scale()];
        let tokens = Alignment { indices, constant: Some(0), ..alignment.rescaled(Default::default(), scales) };
        let phrases = Alignment { indices: alignment.indices.clone(), ..tokens.clone() };
        self.merge_members(
            theirs,
            base,
            &[(View::Input, alignment), (View::Tokens, &tokens), (View::Phrases, &phrases)],
        )
    }

    /// Merges the others. `alignment` is between the slots. Pairs are of different features, so they stay as they are.
    pub fn merge(&mut self, theirs: &Self, base: Option<&Self>, alignment: &Alignment) -> Result<()> {
        let scaled = Alignment { constant: Some(0), ..self.scaler.align(&theirs.scaler, alignment)? };
        self.merge_members(theirs, base, &[(View::Raw, alignment), (View::Scaled, &scaled)])
    }

    fn merge_members(&mut self, theirs: &Self, base: Option<&Self>, alignments: &[(View, &Alignment)]) -> Result<()> {
        // Restarted members began at different rows.
        for ours in self.members.iter_mut().filter(|ours| ours.starts != Starts::AfterDrift) {
            let Some(&(_, alignment)) = alignments.iter().find(|(view, _)| *view == ours.view) else { continue };
            let is_alike = |member: &&Member| member.name == ours.name;
            let Some(member) = theirs.members.iter().find(is_alike) else { continue };
            // A member that has started again holds none of the base's rows.
            let base = base.and_then(|base| base.members.iter().find(is_alike));
            let base =
                base.filter(|base| base.started_at == member.started_at).and_then(|base| base.learner.as_deref());
            if let (Some(ours), Some(learner)) = (&mut ours.learner, member.learner.as_deref()) {
                ours.merge(Shard { learner, base, alignment })?;
            }
        }
        Ok(())
    }

    pub fn add_class(&mut self, was_binary: bool) -> Result<()> {
        self.fields.iter_mut().for_each(|fields| fields.tallies.add_class(was_binary));
        self.members.iter_mut().flat_map(|member| &mut member.learner).try_for_each(|learner| learner.add_class())
    }

    pub fn memory(&self) -> usize {
        self.fields.as_ref().map_or(0, Fields::memory)
            + self.scaler.memory()
            + self.active().map(|(.., learner)| learner.status().memory).sum::<usize>()
    }

    pub fn save(&self, out: &mut StateWriter) {
        self.scaler.save(out);
        out.put("streaming", &(self.rows, self.constant));
        out.put("members", &self.members);
        for member in &self.members {
            out.put("is active", &member.learner.is_some());
            member.learner.iter().for_each(|learner| learner.save(out));
        }
        out.put("has fields", &self.fields.is_some());
        self.fields.iter().for_each(|fields| fields.save(out));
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
        self.fields = state.take_or_default::<bool>("has fields")?.then(|| new_fields(setup));
        self.fields.iter_mut().try_for_each(|fields| fields.load(state))?;
        Ok(self.members.len())
    }
}
