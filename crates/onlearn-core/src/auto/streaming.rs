//! The members whose cost follows a row's nonzeros, and the views of a row that they learn from.

use super::adaptive::Adaptive;
use super::bayes::Bayes;
use super::is_sampled;
use super::stack::STREAMING;
use crate::features::{Affine, Pairs, Policy, RowMap, Standard, UNHASHED_PAIRS, unscaled};
use crate::merge::{Alignment, Shard};
use crate::state::require;
use crate::{Algorithm, Batch, Learner, MemoryLimit, Recipe, Result, Rows, Shape, StateReader, StateWriter, Task};
use crate::{Status, Value, Weights};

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
/// The memory limit beside which the weights of all pairs, some 2 MB, need no counting.
const ROOM_FOR_PAIRS: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    Adaptive,
    Fast,
    /// On raw values, whose sizes carry meaning in text.
    Raw,
    Bayes,
    /// On products of the earliest features, which catches what kernels on a few hundred centres miss in sparse rows.
    Paired,
    /// An adaptive member that began at the last change of concept.
    Young,
}

impl Member {
    pub const ALL: [Self; STREAMING.end - STREAMING.start] =
        [Self::Adaptive, Self::Fast, Self::Raw, Self::Bayes, Self::Paired, Self::Young];

    pub fn place(self) -> usize {
        STREAMING.start + self as usize
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Adaptive => "adaptive linear",
            Self::Fast => "pa1",
            Self::Raw => "diagonal arow",
            Self::Bayes => "naive Bayes",
            Self::Paired => "diagonal arow on pairs",
            Self::Young => "adaptive linear, restarted",
        }
    }

    pub fn does(self, task: Task) -> bool {
        match self {
            Self::Adaptive | Self::Fast | Self::Young => true,
            Self::Raw | Self::Bayes => task != Task::Regression,
            Self::Paired => task == Task::Binary,
        }
    }

    fn build(self, shape: &Shape, max_memory: MemoryLimit) -> Result<Box<dyn Learner>> {
        let named = |name, params: &[(&str, Value)]| {
            let params = params.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
            let algorithm = Algorithm::named(name)?.for_task(shape.task)?;
            let shape = Shape::new(shape.task, shape.classes, 0);
            algorithm.build_bare(&algorithm.setup(&Recipe { params, ..Recipe::default() }, shape, max_memory)?)
        };
        match self {
            Self::Adaptive | Self::Young => Ok(Box::new(Adaptive::new(shape, 0.5))),
            Self::Fast => named("pa1", &[("C", 0.1.into())]),
            Self::Raw => named("arow", &[("covariance", "diagonal".into()), ("r", 0.5.into())]),
            Self::Paired => named("arow", &[("covariance", "diagonal".into()), ("r", 1.0.into())]),
            Self::Bayes => Ok(Box::new(Bayes::new(shape))),
        }
    }
}

/// One row, raw, standardised and in pairs, each with a constant at index 0.
#[derive(Default)]
pub struct Views {
    raw: Batch,
    scaled: Batch,
    factors: Batch,
    paired: Batch,
}

impl Views {
    fn of(&self, member: Member) -> Rows<'_> {
        match member {
            Member::Raw => self.raw.rows(),
            Member::Paired => self.paired.rows(),
            _ => self.scaled.rows(),
        }
    }
}

pub struct Streaming {
    scaler: Standard,
    rows: u64,
    /// The raw view's constant: a typical value of the first row that had any, since 1 would drown small values.
    constant: f64,
    members: [Option<Box<dyn Learner>>; Member::ALL.len()],
    /// The rows before each member last started.
    starts: [u64; Member::ALL.len()],
}

impl Streaming {
    pub fn new(shape: &Shape, max_memory: MemoryLimit, linear_only: bool) -> Result<Self> {
        let mut streaming = Self {
            scaler: Standard::new(Policy::Moving, shape.task, max_memory),
            rows: 0,
            constant: 0.0,
            members: Default::default(),
            starts: Default::default(),
        };
        for member in Member::ALL.into_iter().filter(|member| member.does(shape.task)) {
            let is_wanted = match member {
                Member::Young => false,
                Member::Bayes => !linear_only,
                Member::Paired => !linear_only && max_memory.0 >= ROOM_FOR_PAIRS,
                _ => true,
            };
            if is_wanted {
                streaming.start(member, shape, max_memory)?;
            }
        }
        Ok(streaming)
    }

    /// Starts a member afresh.
    pub fn start(&mut self, member: Member, shape: &Shape, max_memory: MemoryLimit) -> Result<()> {
        self.members[member as usize] = Some(member.build(shape, max_memory)?);
        self.starts[member as usize] = self.rows;
        Ok(())
    }

    pub fn retire(&mut self, member: Member) {
        self.members[member as usize] = None;
    }

    pub fn members(&self) -> impl DoubleEndedIterator<Item = (Member, &dyn Learner)> {
        Member::ALL.into_iter().zip(&self.members).filter_map(|(member, learner)| Some((member, learner.as_deref()?)))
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
        if self.members().any(|(member, _)| member != Member::Raw) {
            scaled.clear();
            scaled.push(0, 1.0);
            self.scaler.push_row(row, 0, scaled);
        }
        if self.members[Member::Paired as usize].is_some() {
            let row = scaled.rows().row(0);
            let early = row.entries().take_while(|&(index, _)| index < UNHASHED_PAIRS as usize).take(MOST_FACTORS);
            factors.clear();
            early.for_each(|(index, value)| factors.push(index as u32, value));
            factors.end_row(row.target, row.weight);
            paired.clear();
            Pairs::default().push_row(factors.rows(), 0, paired);
        }
        if self.members[Member::Raw as usize].is_some() {
            raw.clear();
            raw.push(0, self.constant);
            raw.push_row(row, 0);
            // A long document counts for no more than a short one.
            raw.weights[0] /= onlearn_math::dot(&raw.values, &raw.values).clamp(1e-30, 1e30);
        }
    }

    /// Writes each member's scores for the one `row` at its place in `inputs`.
    pub fn predict(&self, row: Rows<'_>, views: &mut Views, inputs: &mut [f64], outputs: usize) {
        self.look(row, views);
        for (member, learner) in self.members() {
            learner.predict(views.of(member), &mut inputs[member.place() * outputs..][..outputs]);
        }
    }

    /// As [`Self::predict`], and then learns from the row.
    #[inline]
    pub fn learn(&mut self, row: Rows<'_>, views: &mut Views, inputs: &mut [f64], outputs: usize) -> Result<()> {
        self.look(row, views);
        for (member, learner) in Member::ALL.into_iter().zip(&mut self.members) {
            if let Some(learner) = learner {
                learner.learn(views.of(member), &mut inputs[member.place() * outputs..][..outputs])?;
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
    pub fn weights(&self, member: Member, learner: &dyn Learner) -> Option<Weights> {
        let mut model = learner.weights().filter(|_| member != Member::Paired)?;
        let constant = if member == Member::Raw { self.constant } else { 1.0 };
        for (weights, intercept) in model.weights.iter_mut().zip(&mut model.intercepts) {
            *intercept += constant * weights.first_mut().map_or(0.0, std::mem::take);
        }
        Some(if member == Member::Raw {
            model
        } else {
            unscaled(model, |index| self.scaler.scale(index), Affine::IDENTITY)
        })
    }

    /// Merges each member that both sides have. `alignment` is between the numberings.
    pub fn merge(&mut self, theirs: &Self, base: Option<&Self>, alignment: &Alignment) -> Result<()> {
        let scaled = Alignment { constant: Some(0), ..self.scaler.align(&theirs.scaler, alignment)? };
        // Restarted members began at different rows, and pairs are of different features, so they stay as they are.
        for (member, learner) in
            theirs.members().filter(|(member, _)| !matches!(member, Member::Young | Member::Paired))
        {
            if let Some(ours) = &mut self.members[member as usize] {
                // A member that has started again holds none of the base's rows.
                let base = base.filter(|base| base.starts[member as usize] == theirs.starts[member as usize]);
                let base = base.and_then(|base| base.members[member as usize].as_deref());
                ours.merge(Shard {
                    learner,
                    base,
                    alignment: if member == Member::Raw { alignment } else { &scaled },
                })?;
            }
        }
        Ok(())
    }

    pub fn add_class(&mut self) -> Result<()> {
        self.members.iter_mut().flatten().try_for_each(|learner| learner.add_class())
    }

    pub fn memory(&self) -> usize {
        let mut status = Status::default();
        self.scaler.report(&mut status);
        status.memory + self.members().map(|(_, learner)| learner.status().memory).sum::<usize>()
    }

    pub fn save(&self, out: &mut StateWriter) {
        self.scaler.save(out);
        out.put(&(self.rows, self.constant, self.starts));
        for learner in &self.members {
            out.put(&learner.is_some());
            learner.iter().for_each(|learner| learner.save(out));
        }
    }

    pub fn load(&mut self, state: &mut StateReader<'_>, shape: &Shape, max_memory: MemoryLimit) -> Result<()> {
        self.scaler.load(state)?;
        (self.rows, self.constant, self.starts) = state.take()?;
        require((0.0..=1.0).contains(&self.constant), "a constant is out of range")?;
        for (member, seat) in Member::ALL.into_iter().zip(&mut self.members) {
            let present: bool = state.take()?;
            require(member.does(shape.task) || !present, "a member does not do this task")?;
            *seat = present.then(|| member.build(shape, max_memory)).transpose()?;
            seat.iter_mut().try_for_each(|learner| learner.load(state))?;
        }
        Ok(())
    }
}
