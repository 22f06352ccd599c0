//! One round of `boost`: the forests score a row, and then it is stored and they learn from it.

use super::changes::Changes;
use super::encoder::{Attribute, Encoder};
use super::fit::Fit;
use super::recent::{Lag, Moment, Recent};
use super::store::{self, Example, Store};
use super::track::{self, Track};
use super::tuner::Plan;
use crate::data::fields::{Cell, Fields};
use crate::data::order::{LabelOrder, MeanWeight, ShrinkDetector};
use crate::data::tallies::channels;
use crate::state::require;
use crate::{
    Horizon, Learner, Loss, Result, Rows, Setup, Shape, Shard, StateReader, StateWriter, Status, Task, Trials,
};
use serde::{Deserialize, Serialize};

/// The most attributes and scores of all the stored rows together.
const MOST_CELLS: f64 = 6e6;
/// The forest that knows recent labels is grown on the latest rows only.
const MOST_RECENT_ROWS: usize = 32_768;

#[derive(Default)]
struct Scratch {
    cells: Vec<Cell>,
    attributes: Vec<f32>,
    forecast: Vec<f64>,
    frozen: track::Scratch,
    fresh: track::Scratch,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    pub encoder: Encoder,
    pub store: Store,
    /// The store's size is part of the model, whatever the memory limit of a later run.
    most_cells: f64,
    pub labels: LabelOrder,
    mean_weight: MeanWeight,
    recent: Recent,
    changes: Changes,
    shrink: ShrinkDetector,
    pub has_negative: bool,
    pub frozen: Track,
    /// Once labels have been found to come in streaks.
    fresh: Option<Track>,
}

pub struct Boost {
    pub setup: Setup,
    pub fields: Fields,
    pub state: State,
    pub blanks: Vec<f32>,
    loss: Loss,
    trials: Trials,
    scratch: Option<Box<Scratch>>,
}

impl Boost {
    pub fn new(setup: &Setup) -> Result<Self> {
        let (&Shape { task, classes, .. }, bytes) = (&setup.shape, setup.max_memory.0 as f64);
        let (encoder, store, labels, mean_weight, recent, changes) = Default::default();
        let (most_cells, frozen) = (MOST_CELLS.min(bytes / 32.0), Track::new(fixed_leaves(setup)));
        Ok(Self {
            setup: Setup { shape: Shape::new(task, classes, 0), ..setup.clone() },
            fields: Fields::new(channels(task, classes), setup.params.word("words") == "common", bytes),
            state: State {
                encoder,
                store,
                most_cells,
                labels,
                mean_weight,
                recent,
                changes,
                shrink: ShrinkDetector::default(),
                has_negative: false,
                frozen,
                fresh: None,
            },
            blanks: Vec::new(),
            loss: Loss::of_regression(&setup.params)?,
            trials: Trials::default(),
            scratch: None,
        })
    }

    fn moment(&self, rows: Rows<'_>, cells: &[Cell]) -> Moment {
        let clock = self.state.fresh.as_ref().and_then(|_| self.fields.clock());
        Moment { lateness: rows.lateness(), time: clock.map_or(f64::NAN, |clock| cells[clock].value) }
    }

    /// Scores the row in `scratch.cells`, and leaves the scores of the frozen forest in `scratch.forecast`.
    fn score(&self, rows: Rows<'_>, will_learn: bool, scratch: &mut Scratch, scores: &mut [f64]) {
        let (State { encoder, recent, frozen, fresh, labels, has_negative, .. }, task) =
            (&self.state, self.setup.shape.task);
        let is_frozen = rows.horizon() == Horizon::Frozen;
        encoder.encode(&self.fields, &scratch.cells, rows.lateness(), &mut scratch.attributes);
        let is_scored = is_frozen && frozen.score_closing(&scratch.attributes, &mut scratch.frozen, scores)
            || frozen.score(&scratch.attributes, will_learn, &mut scratch.frozen, scores);
        match task {
            _ if is_scored => {}
            Task::Regression => scores[0] = self.fields.tallies.overall_mean(0),
            _ => labels.prior_scores(task, scores),
        }
        let least = if task == Task::Regression && !has_negative { 0.0 } else { f64::MIN };
        let tame = |scores: &mut [f64]| {
            scores.iter_mut().for_each(|score| *score = crate::data::affine::usable(score.max(least)))
        };
        tame(scores);
        scratch.forecast.clear();
        scratch.forecast.extend_from_slice(scores);
        if let Some(fresh) = fresh.as_ref().filter(|_| !is_frozen) {
            encoder.add_lags(recent, scores[0], self.moment(rows, &scratch.cells), &mut scratch.attributes);
            fresh.score(&scratch.attributes, will_learn, &mut scratch.fresh, scores);
            tame(scores);
        }
    }

    fn round(&mut self, rows: Rows<'_>, at: usize, scratch: &mut Scratch, scores: &mut [f64]) {
        let (row, task, seen) = (rows.row(at), self.setup.shape.task, self.fields.rows());
        let known_fields = self.fields.all().len();
        self.fields.admit(rows, at);
        if self.fields.all().len() > known_fields || seen.is_multiple_of(256) || seen < 256 && seen.is_multiple_of(16) {
            self.review();
        }
        self.fields.read(rows, at, &mut scratch.cells);
        self.fields.intern_all(&mut scratch.cells);
        self.score(rows, true, scratch, scores);

        let (most_rows, moment, state) = (self.most_rows(), self.moment(rows, &scratch.cells), &mut self.state);
        let (weight, stored) = (state.mean_weight.relative(row.weight, seen), state.store.len() + 1);
        let is_new_class =
            task != Task::Regression && state.labels.first_row(row.target as usize) >= state.frozen.fitted_at;
        let is_surprise = is_new_class || self.fields.has_new_category(&scratch.cells, state.frozen.fitted_at);
        state.labels.observe_target(task, row.target, self.fields.tallies.overall_mean(0));
        // Rows that no forest could have foreseen say nothing of how large one should be.
        if !is_surprise && !state.labels.are_sorted() {
            let relative_loss = state.frozen.judge(task, row.target, weight, &scratch.frozen);
            if state.changes.observe(seen, relative_loss, stored) {
                state.frozen.hasten();
            }
        }
        // Only squares and log losses have a Newton step for one row, and late labels would teach the leaves stale errors.
        let leaves_learn = self.loss == Loss::Squared && !(state.fresh.is_some() && state.recent.are_late());
        let is_in_order = state.fresh.is_some() || task == Task::Regression && state.labels.are_sorted();
        if let Some(fresh) = &mut state.fresh {
            fresh.judge(task, row.target, weight, &scratch.fresh);
            self.trials.push(row, scratch.forecast.iter().copied());
        }
        match &mut state.fresh {
            _ if !leaves_learn => {}
            Some(fresh) => fresh.learn(task, row.target, weight, &mut scratch.fresh),
            // In streaks or in order, the latest rows would pull the frozen forest's leaves their way.
            None if is_in_order => {}
            None => state.frozen.learn(task, row.target, weight, &mut scratch.frozen),
        }
        state.has_negative |= row.target < 0.0;
        self.fields.learn(&scratch.cells, task, row.target, weight);
        state.recent.observe(task, row.target, scratch.forecast[0], moment);
        let example = Example { attributes: scratch.attributes.clone(), target: row.target, weight: weight as f32 };
        state.store.push(example, &self.blanks, most_rows, self.setup.seed);

        if state.frozen.advance(is_surprise, stored) {
            self.start_fit(Horizon::Frozen);
        }
        if leaves_learn && !is_in_order {
            self.state.frozen.close_with(None);
        } else if let Some(plan) = self.state.frozen.closing_plan(seen + 1, stored) {
            self.state.frozen.close_with(Some(self.fit_for(Horizon::Frozen, plan, stored)));
        }
        let recent_rows = self.recent_rows();
        if self.state.fresh.as_mut().is_some_and(|fresh| fresh.advance(false, recent_rows)) {
            self.start_fit(Horizon::Fresh);
        }
    }

    fn review(&mut self) {
        let state = &mut self.state;
        if state.fresh.is_none()
            && state.labels.run_in_streaks()
            && (self.setup.shape.task == Task::Regression || !state.labels.are_sorted())
        {
            state.fresh = Some(Track::new(fixed_leaves(&self.setup)));
            state.labels.note_streaks();
        }
        state.encoder.review(&self.fields, self.setup.shape.task, state.fresh.is_some());
        self.blanks = state.encoder.blanks();
    }

    pub fn most_rows(&self) -> usize {
        let cells = self.blanks.len() + 3 * self.setup.shape.outputs();
        self.setup.params.count("store").min((self.state.most_cells / cells as f64) as usize)
    }

    /// The latest stored rows that have lags.
    fn recent_rows(&self) -> usize {
        (self.state.labels.rows_in_streaks() as usize).min(self.state.store.len()).min(MOST_RECENT_ROWS)
    }

    fn fit_for(&self, horizon: Horizon, plan: Plan, rows: usize) -> Fit {
        let (State { encoder, store, changes, .. }, shape) = (&self.state, &self.setup.shape);
        let leans = horizon == Horizon::Fresh && shape.task == Task::Regression && !self.loss.has_log_link();
        Fit {
            shape: shape.clone(),
            loss: self.loss,
            chunks: store.latest(rows.max(store::CHUNK_ROWS), &self.blanks),
            attributes: encoder.for_fit(&self.fields, shape.task, horizon, &changes.rows),
            last_target: encoder.position(Attribute::Lag(Lag::Last)).filter(|_| leans),
            plan,
            seed: self.setup.seed,
            rows: self.fields.rows(),
        }
    }

    pub fn start_fit(&mut self, horizon: Horizon) {
        let has_fixed_leaves = fixed_leaves(&self.setup).is_some();
        // Rows in streaks are much alike, so they bear fewer leaves.
        let alike = if self.state.fresh.is_some() { 4 } else { 1 };
        let fit = |track: &Track, rows| self.fit_for(horizon, track.plan(has_fixed_leaves, rows / alike), rows);
        match self.state.fresh.as_ref().filter(|_| horizon == Horizon::Fresh) {
            Some(fresh) => {
                let fit = fit(fresh, self.recent_rows());
                self.state.fresh.iter_mut().zip([fit]).for_each(|(fresh, fit)| fresh.start(fit));
            }
            None => self.state.frozen.start(fit(&self.state.frozen, self.state.store.len())),
        }
    }
}

fn fixed_leaves(setup: &Setup) -> Option<usize> {
    setup.params.number_or_auto("leaves").map(|leaves| leaves as usize)
}

impl Learner for Boost {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let (mut scratch, rows) = (self.scratch.take().unwrap_or_default(), rows.at_horizon(Horizon::Fresh));
        for (at, scores) in scores.chunks_exact_mut(self.setup.shape.outputs()).enumerate().take(rows.len()) {
            if rows.weights()[at] > 0.0 {
                self.loss.check_target(rows.targets()[at])?;
                self.round(rows, at, &mut scratch, scores);
                if self.setup.shape.task == Task::Regression && self.state.shrink.detects(rows.targets()[at]) {
                    *self = Self::new(&self.setup)?;
                }
            } else {
                self.fields.read(rows, at, &mut scratch.cells);
                self.score(rows, false, &mut scratch, scores);
            }
        }
        self.scratch = Some(scratch);
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let mut scratch = Scratch::default();
        for (at, scores) in scores.chunks_exact_mut(self.setup.shape.outputs()).enumerate().take(rows.len()) {
            self.fields.read(rows, at, &mut scratch.cells);
            self.score(rows, false, &mut scratch, scores);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        let Shape { task, classes, .. } = self.setup.shape;
        let bytes = (self.state.frozen.memory() as f64).max(1e4 * classes as f64) * 2.0;
        self.setup.max_memory.check(bytes, "the trees", "use a linear learner for so many classes")?;
        self.trials = Trials::default();
        self.fields.tallies.add_class(task == Task::Binary);
        [&mut self.state.frozen]
            .into_iter()
            .chain(&mut self.state.fresh)
            .for_each(|track| track.add_class(task == Task::Binary));
        self.setup.shape = Shape::new(Task::Multiclass, classes + 1, 0);
        Ok(())
    }

    fn status(&self) -> Status {
        let State { store, frozen, fresh, recent, .. } = &self.state;
        let memory = self.fields.memory()
            + store.memory()
            + recent.memory()
            + frozen.memory()
            + fresh.as_ref().map_or(0, Track::memory);
        let mut status = Status { memory, ..Status::default() };
        if let Some((_, leaves)) = frozen.size().filter(|_| fixed_leaves(&self.setup).is_none()) {
            status.chosen.insert("leaves".into(), (leaves as f64).into());
        }
        if self.fields.is_partial() {
            status
                .notices
                .push("of so many features, the trees use only the first and the commonest; auto uses all".into());
        }
        status
    }

    fn settle(&self) {
        self.state.frozen.closing_forest();
    }

    fn staleness(&self) -> u64 {
        self.state.frozen.age
    }

    fn take_frozen_trials(&mut self) -> Option<Trials> {
        self.state.fresh.as_ref().map(|_| std::mem::take(&mut self.trials))
    }

    fn snapshot(&self) -> Option<Box<dyn Learner>> {
        let (state, store) = (&self.state, Store::default());
        let (encoder, labels, recent) = (state.encoder.clone(), state.labels.clone(), Recent::default());
        let (changes, frozen) = (state.changes.clone(), state.frozen.snapshot());
        let state = State {
            encoder,
            store,
            labels,
            recent,
            changes,
            shrink: ShrinkDetector::default(),
            frozen,
            fresh: None,
            ..*state
        };
        let (setup, fields, blanks) = (self.setup.clone(), self.fields.clone(), self.blanks.clone());
        Some(Box::new(Self { setup, fields, state, blanks, loss: self.loss, trials: Trials::default(), scratch: None }))
    }

    fn save(&self, out: &mut StateWriter) {
        self.fields.save(out);
        out.put("trees", &self.state);
        let State { store, frozen, fresh, .. } = &self.state;
        let fits = [frozen].into_iter().chain(fresh).flat_map(Track::fits);
        store::save_chunks([&store.chunks].into_iter().chain(fits.map(|fit| &fit.chunks)), out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.fields.load(state)?;
        self.state = state.take("trees")?;
        let State { store, frozen, fresh, .. } = &mut self.state;
        let fits = [frozen].into_iter().chain(fresh).flat_map(Track::fits_mut);
        store::load_chunks(
            [&mut store.chunks].into_iter().chain(fits.map(|fit| &mut fit.chunks)),
            &self.setup.shape,
            state,
        )?;
        let (State { encoder, store, labels, mean_weight, frozen, fresh, recent, .. }, shape) =
            (&self.state, &self.setup.shape);
        self.blanks = encoder.blanks();
        let valid = encoder.is_valid(&self.fields)
            && store.is_valid(shape)
            && labels.is_valid()
            && recent.is_valid()
            && mean_weight.is_valid()
            && [frozen].into_iter().chain(fresh).all(|track| track.is_valid(shape, self.loss));
        require(valid, "the trees are out of shape")
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        self.take_in(shard)
    }
}
