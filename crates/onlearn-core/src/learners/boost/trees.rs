//! The forests of a stream and their store of rows. They score a row, and then it is stored and they learn from it.

use super::encoder::{Aspect, Attribute, Encoder};
use super::fit::{Fit, USUAL_LEAF_ROWS};
use super::slot::{self, ForestSlot};
use super::store::{self, Example, Store};
use super::tuner::Plan;
use crate::features::lags::Lag;
use crate::features::stream::{Reading, Stream};
use crate::monitors::Changes;
use crate::state::require;
use crate::{Horizon, Loss, Result, Rows, Setup, Shape, StateReader, StateWriter, Task};
use serde::{Deserialize, Serialize};

/// The most attributes and scores of all the stored rows together.
const MOST_CELLS: f64 = 6e6;
/// The forest that knows recent labels is grown on the latest rows only.
const MOST_RECENT_ROWS: usize = 32_768;
pub const STORED_ROWS: usize = 131_072;
/// The rows over which a routine fit is spread, as a share of those that it is fitted to.
const SHORT_LAG: f64 = 0.1;
const LONG_LAG: f64 = 0.33;

#[derive(Default)]
pub struct Scratch {
    attributes: Vec<f32>,
    /// The scores of the frozen forest.
    pub forecast: Vec<f64>,
    /// What those owe to a trend that goes on.
    pub trend: f64,
    frozen: slot::Scratch,
    fresh: slot::Scratch,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    pub encoder: Encoder,
    pub store: Store,
    /// The store's size is part of the model, whatever the memory limit of a later run.
    most_cells: f64,
    changes: Changes,
    pub frozen: ForestSlot,
    /// Once labels have been found to come in streaks.
    fresh: Option<ForestSlot>,
    rows_with_lags: u64,
    closing: ClosingUse,
}

/// Which predictions the closing fit makes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum ClosingUse {
    /// The frozen ones, since the leaves of the forest in use do not learn.
    #[default]
    Frozen,
    /// None, while rows may go on coming. It would have to be run again and again.
    None,
    /// All, from the end of a whole table until another row is learned.
    All,
}

pub struct Trees {
    pub shape: Shape,
    pub seed: u64,
    loss: Loss,
    /// The most leaves of a tree, unless that follows the loss.
    leaves: Option<usize>,
    most_rows: usize,
    pub state: State,
    pub blanks: Vec<f32>,
}

impl Trees {
    pub fn new(setup: &Setup, leaves: Option<usize>, most_rows: usize) -> Result<Self> {
        let (encoder, store, changes, closing) = Default::default();
        let (most_cells, frozen) = (MOST_CELLS.min(setup.max_memory.0 as f64 / 32.0), ForestSlot::new(leaves));
        Ok(Self {
            shape: Shape::new(setup.shape.task, setup.shape.classes, 0),
            seed: setup.seed,
            loss: Loss::of_regression(&setup.params)?,
            leaves,
            most_rows,
            state: State { encoder, store, most_cells, changes, frozen, fresh: None, rows_with_lags: 0, closing },
            blanks: Vec::new(),
        })
    }

    /// Scores the one `row`. One that will be learned goes down the unused stages too.
    pub fn score(
        &self,
        (stream, reading): Seen<'_>,
        row: Rows<'_>,
        will_learn: bool,
        scratch: &mut Scratch,
        scores: &mut [f64],
    ) {
        let (State { encoder, frozen, fresh, .. }, task) = (&self.state, self.shape.task);
        let is_frozen = row.horizon() == Horizon::Frozen;
        encoder.encode(&stream.fields, &reading.cells, &mut scratch.attributes);
        let is_late = will_learn && row.lateness() > 0;
        if is_late {
            encoder.recall(row.memo().as_ref().map_or(&[], |memo| &memo.attributes), &mut scratch.attributes);
        }
        let is_closing = match self.state.closing {
            ClosingUse::Frozen => is_frozen,
            ClosingUse::None => false,
            ClosingUse::All => !will_learn,
        };
        let is_scored = is_closing && frozen.score_closing(&scratch.attributes, &mut scratch.frozen, scores)
            || frozen.score(&scratch.attributes, will_learn, &mut scratch.frozen, scores);
        match task {
            _ if is_scored => {}
            Task::Regression => scores[0] = stream.fields.tallies.overall_mean(0),
            _ => stream.labels.prior_scores(task, scores),
        }
        scratch.trend = if is_scored { scratch.frozen.path.trend } else { 0.0 };
        let least = if task == Task::Regression && !stream.has_negative { 0.0 } else { f64::MIN };
        let bound = |scores: &mut [f64]| {
            scores.iter_mut().for_each(|score| *score = crate::data::affine::usable(score.max(least)))
        };
        bound(scores);
        scratch.forecast.clear();
        scratch.forecast.extend_from_slice(scores);
        if let Some(fresh) = fresh.as_ref().filter(|_| !is_frozen) {
            if !is_late {
                encoder.add_lags(&stream.lags, scores[0], stream.time(reading), &mut scratch.attributes);
            }
            fresh.score(&scratch.attributes, will_learn, &mut scratch.fresh, scores);
            bound(scores);
        }
        if let Some(mut memo) = row.memo().filter(|_| !will_learn) {
            memo.attributes = encoder.memo_of(&scratch.attributes);
        }
    }

    /// Scores the one `row`, and learns it with that weight. The stream has admitted it, and not yet learned its label.
    pub fn learn(
        &mut self,
        seen: Seen<'_>,
        row: Rows<'_>,
        weight: f64,
        scratch: &mut Scratch,
        scores: &mut [f64],
    ) -> Result<()> {
        let ((stream, reading), task, target) = (seen, self.shape.task, row.targets()[0]);
        self.loss.check_target(target)?;
        let (rows, labels) = (stream.fields.rows(), &stream.labels);
        if reading.has_new_fields || self.blanks.is_empty() || rows.is_multiple_of(if rows < 256 { 16 } else { 256 }) {
            self.review(stream);
        }
        self.score(seen, row, true, scratch, scores);

        let (most_rows, state) = (self.most_rows(), &mut self.state);
        let (stored, fitted_at) = (state.store.len() + 1, state.frozen.fitted_at);
        let is_new_class = task != Task::Regression && labels.first_row(target as usize) >= fitted_at;
        let is_surprise = is_new_class || stream.fields.has_new_category(&reading.cells, fitted_at);
        // Rows that no forest could have foreseen say nothing of how large one should be.
        if !is_surprise && !labels.are_sorted() {
            let relative_loss = state.frozen.record_loss(task, target, weight, &scratch.frozen);
            if state.changes.observe(rows, relative_loss, stored) {
                state.frozen.schedule_fit();
            }
        }
        // Only squares and log losses have a Newton step for one row, and late labels would teach the leaves stale errors.
        let leaves_learn = self.loss == Loss::Squared && !(state.fresh.is_some() && stream.lags.are_late());
        // In streaks or in order, the latest rows would pull the frozen forest's leaves their way.
        let is_in_order = state.fresh.is_some() || task == Task::Regression && labels.are_sorted();
        if let Some(fresh) = &mut state.fresh {
            fresh.record_loss(task, target, weight, &scratch.fresh);
            state.rows_with_lags = state.rows_with_lags.saturating_add(1);
            if leaves_learn {
                fresh.learn(task, target, weight, &mut scratch.fresh);
            }
        } else if leaves_learn && !is_in_order {
            state.frozen.learn(task, target, weight, &mut scratch.frozen);
        }
        let example = Example { attributes: scratch.attributes.clone(), target, weight: weight as f32 };
        state.store.push(example, &self.blanks, most_rows, self.seed);

        let rows = rows.saturating_add(1);
        if state.frozen.advance(is_surprise, stored) {
            self.start_fit(stream, Horizon::Frozen, rows);
        }
        let keeps_up = leaves_learn && !is_in_order && !self.state.frozen.follows_trend();
        self.state.closing = if keeps_up { ClosingUse::None } else { ClosingUse::Frozen };
        if self.state.frozen.is_closing_due(rows, stored) {
            let tuner = &self.state.frozen.tuner;
            let plan = if keeps_up { tuner.bolder(self.leaves.is_some(), stored) } else { tuner.proven() };
            self.state.frozen.close_with(self.fit_for(stream, Horizon::Frozen, plan, rows));
        }
        let recent_rows = self.rows_for(Horizon::Fresh);
        if self.state.fresh.as_mut().is_some_and(|fresh| fresh.advance(false, recent_rows)) {
            self.start_fit(stream, Horizon::Fresh, rows);
        }
        Ok(())
    }

    /// Notes that the rows so far are a whole table.
    pub fn conclude(&mut self) {
        if self.state.closing == ClosingUse::None && self.state.frozen.is_steady() {
            self.state.closing = ClosingUse::All;
        }
    }

    fn review(&mut self, stream: &Stream) {
        let (state, task) = (&mut self.state, self.shape.task);
        if stream.labels.run_in_streaks() && (task == Task::Regression || !stream.labels.are_sorted()) {
            state.fresh.get_or_insert_with(|| ForestSlot::new(self.leaves));
        }
        state.encoder.review(&stream.fields, task, state.fresh.is_some());
        self.blanks = state.encoder.blanks();
    }

    pub fn most_rows(&self) -> usize {
        self.most_rows.min((self.state.most_cells / (self.blanks.len() + 3 * self.shape.outputs()) as f64) as usize)
    }

    /// How many of the latest stored rows a forest is grown on.
    fn rows_for(&self, horizon: Horizon) -> usize {
        match horizon {
            Horizon::Frozen => self.state.store.len(),
            Horizon::Fresh => self.state.store.len().min(self.state.rows_with_lags as usize).min(MOST_RECENT_ROWS),
        }
    }

    fn fit_for(&self, stream: &Stream, horizon: Horizon, plan: Plan, rows: u64) -> Fit {
        let (State { encoder, store, changes, .. }, task) = (&self.state, self.shape.task);
        let is_additive = task == Task::Regression && !self.loss.has_log_link();
        let leans = horizon == Horizon::Fresh && is_additive;
        let clock = stream.fields.clock().filter(|_| horizon == Horizon::Frozen && is_additive);
        Fit {
            shape: self.shape.clone(),
            loss: self.loss,
            chunks: store.latest(self.rows_for(horizon).max(store::CHUNK_ROWS), &self.blanks),
            attributes: encoder.for_fit(&stream.fields, task, horizon, &changes.rows),
            last_target: encoder.position(Attribute::Lag(Lag::Last)).filter(|_| leans),
            clock: clock.and_then(|field| encoder.position(Attribute::Of(field as u32, Aspect::Time))),
            levels: if is_additive { encoder.levels(horizon) } else { Vec::new() },
            plan,
            // Rows in streaks are much alike, so a leaf needs more of them.
            leaf_rows: USUAL_LEAF_ROWS / if self.has_two_horizons() { 1 } else { 2 },
            seed: self.seed,
            rows,
        }
    }

    fn slot(&mut self, horizon: Horizon) -> &mut ForestSlot {
        self.state.fresh.as_mut().filter(|_| horizon == Horizon::Fresh).unwrap_or(&mut self.state.frozen)
    }

    /// `rows` are those of the stream so far.
    pub fn start_fit(&mut self, stream: &Stream, horizon: Horizon, rows: u64) {
        // Rows in streaks are much alike, so they bear fewer leaves.
        let distinct_rows = self.rows_for(horizon) / if self.has_two_horizons() { 4 } else { 1 };
        let has_fixed_leaves = self.leaves.is_some();
        let plan = self.slot(horizon).tuner.next(has_fixed_leaves, distinct_rows);
        let fit = self.fit_for(stream, horizon, plan, rows);
        // A late forest costs little where another answers for the next row, or the store has stopped growing.
        let stored = self.rows_for(horizon);
        let can_wait = horizon == Horizon::Frozen && (self.has_two_horizons() || rows > 2 * stored as u64);
        let lag = if can_wait { LONG_LAG } else { SHORT_LAG };
        self.slot(horizon).start(fit, stored, lag);
    }

    pub fn last_change(&self) -> Option<u64> {
        self.state.changes.rows.last().copied()
    }

    pub fn has_two_horizons(&self) -> bool {
        self.state.fresh.is_some()
    }

    /// The most leaves of a tree, where the loss has chosen that.
    pub fn chosen_leaves(&self) -> Option<usize> {
        self.state.frozen.leaves().filter(|_| self.leaves.is_none())
    }

    pub fn add_class(&mut self, setup: &Setup) -> Result<()> {
        let (Shape { task, classes, .. }, State { frozen, fresh, .. }) = (&self.shape, &mut self.state);
        let bytes = (frozen.memory() as f64).max(1e4 * *classes as f64) * 2.0;
        setup.max_memory.check(bytes, "the trees", "use a linear learner for so many classes")?;
        [frozen].into_iter().chain(fresh).for_each(|slot| slot.add_class(*task == Task::Binary));
        self.shape = Shape::new(Task::Multiclass, classes + 1, 0);
        Ok(())
    }

    pub fn memory(&self) -> usize {
        let State { store, frozen, fresh, .. } = &self.state;
        store.memory() + frozen.memory() + fresh.as_ref().map_or(0, ForestSlot::memory)
    }

    /// A copy that only predicts, at the frozen horizon.
    pub fn snapshot(&self) -> Self {
        let (encoder, frozen) = (self.state.encoder.clone(), self.state.frozen.snapshot());
        let (store, changes) = Default::default();
        let state = State { encoder, store, changes, frozen, fresh: None, ..self.state };
        Self { shape: self.shape.clone(), state, blanks: self.blanks.clone(), ..*self }
    }

    pub fn save(&self, out: &mut StateWriter) {
        let State { store, frozen, fresh, .. } = &self.state;
        if out.is_for_prediction && self.state.closing != ClosingUse::None {
            frozen.closing_forest();
        }
        out.put("trees", &self.state);
        let fits = [frozen].into_iter().chain(fresh).flat_map(ForestSlot::fits);
        store::save_chunks([&store.chunks].into_iter().chain(fits.map(|fit| &fit.chunks)), out);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.state = state.take("trees")?;
        let State { encoder, store, frozen, fresh, .. } = &mut self.state;
        let fits = [frozen].into_iter().chain(fresh).flat_map(ForestSlot::fits_mut);
        self.blanks = encoder.blanks();
        store::load_chunks([&mut store.chunks].into_iter().chain(fits.map(|fit| &mut fit.chunks)), &self.shape, state)
    }

    /// Checks trees that were loaded against the stream that was loaded with them.
    pub fn check(&self, stream: &Stream) -> Result<()> {
        let State { encoder, store, frozen, fresh, .. } = &self.state;
        let valid = encoder.is_valid(&stream.fields)
            && store.is_valid(&self.shape)
            && [frozen].into_iter().chain(fresh).all(|slot| slot.is_valid(&self.shape, self.loss));
        require(valid, "the trees are out of shape")
    }
}

/// A stream, and what it has made of a row.
pub type Seen<'a> = (&'a Stream, &'a Reading);
