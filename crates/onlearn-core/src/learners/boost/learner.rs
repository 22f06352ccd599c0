//! One round of `boost`: the forests score a row, and then it is stored and they learn from it.

use super::encoder::{Aspect, Attribute, Encoder};
use super::fit::Fit;
use super::recent::{Lag, Recent};
use super::store::{Example, Store};
use super::track::{self, Track};
use crate::data::fields::{Cell, Fields};
use crate::data::order::{LabelOrder, MeanWeight};
use crate::data::tallies::channels;
use crate::state::require;
use crate::{Horizon, Learner, Result, Rows, Setup, Shape, Shard, StateReader, StateWriter, Status, Task};
use serde::{Deserialize, Serialize};

/// The most attributes and scores of all the stored rows together.
const MOST_CELLS: f64 = 6e6;
/// The forest that knows recent labels is grown on the latest rows only.
const MOST_RECENT_ROWS: usize = 32_768;

/// Page's cumulative sum test for a loss that stays well above that of knowing nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Changes {
    /// The rows at which the concept changed. Trees may tell the rows before each from those after.
    rows: Vec<u64>,
    excess: f64,
    /// The last row at which there was no excess.
    since: u64,
}

impl Changes {
    /// Returns whether a change has been found.
    fn observe(&mut self, row: u64, relative_loss: f64, stored: usize) -> bool {
        if self.excess == 0.0 {
            self.since = row;
        }
        self.excess = (self.excess + relative_loss.min(8.0) - 2.0).max(0.0);
        let has_changed = self.excess > (stored as f64 / 10.0).max(300.0);
        if has_changed {
            self.rows.drain(..self.rows.len().saturating_sub(63));
            self.rows.push(self.since);
            self.excess = 0.0;
        }
        has_changed
    }
}

#[derive(Default)]
struct Scratch {
    cells: Vec<Cell>,
    attributes: Vec<f32>,
    frozen: track::Scratch,
    fresh: track::Scratch,
}

#[derive(Serialize, Deserialize)]
struct State {
    encoder: Encoder,
    store: Store,
    /// The store's size is part of the model, whatever the memory limit of a later run.
    most_cells: f64,
    labels: LabelOrder,
    mean_weight: MeanWeight,
    recent: Recent,
    changes: Changes,
    frozen: Track,
    /// Once labels have been found to come in streaks.
    fresh: Option<Track>,
}

pub struct Boost {
    setup: Setup,
    fields: Fields,
    state: State,
    blanks: Vec<f32>,
    scratch: Option<Box<Scratch>>,
}

impl Boost {
    pub fn new(setup: &Setup) -> Self {
        let (&Shape { task, classes, .. }, bytes) = (&setup.shape, setup.max_memory.0 as f64);
        let (encoder, store, labels, mean_weight, recent, changes) = Default::default();
        let (most_cells, frozen) = (MOST_CELLS.min(bytes / 32.0), Track::new(fixed_leaves(setup)));
        Self {
            setup: Setup { shape: Shape::new(task, classes, 0), ..setup.clone() },
            fields: Fields::new(channels(task, classes), setup.params.word("words") == "common", bytes),
            state: State { encoder, store, most_cells, labels, mean_weight, recent, changes, frozen, fresh: None },
            blanks: Vec::new(),
            scratch: None,
        }
    }

    /// Scores the row in `scratch.cells`, and returns the first score of the frozen forest.
    fn score(&self, horizon: Horizon, will_learn: bool, scratch: &mut Scratch, scores: &mut [f64]) -> f64 {
        let State { encoder, recent, frozen, fresh, labels, .. } = &self.state;
        encoder.encode(&self.fields, &scratch.cells, &mut scratch.attributes);
        if !frozen.score(&scratch.attributes, will_learn, &mut scratch.frozen, scores) {
            match self.setup.shape.task {
                Task::Regression => scores[0] = self.fields.tallies.overall_mean(0),
                task => labels.prior_scores(task, scores),
            }
        }
        let forecast = scores[0];
        if let Some(fresh) = fresh.as_ref().filter(|_| horizon == Horizon::Fresh) {
            encoder.add_lags(recent, forecast, &mut scratch.attributes);
            fresh.score(&scratch.attributes, will_learn, &mut scratch.fresh, scores);
        }
        scores.iter_mut().for_each(|score| *score = crate::data::affine::usable(*score));
        forecast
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
        let forecast = self.score(Horizon::Fresh, true, scratch, scores);

        let (most_rows, state) = (self.most_rows(), &mut self.state);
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
        match &mut state.fresh {
            // In streaks, the latest rows would pull the frozen forest's leaves their way.
            Some(fresh) => {
                fresh.judge(task, row.target, weight, &scratch.fresh);
                fresh.learn(task, row.target, weight, &mut scratch.fresh);
            }
            None => state.frozen.learn(task, row.target, weight, &mut scratch.frozen),
        }
        self.fields.learn(&scratch.cells, task, row.target, weight);
        state.recent.observe(task, row.target, forecast);
        let example = Example { attributes: scratch.attributes.clone(), target: row.target, weight: weight as f32 };
        state.store.push(example, &self.blanks, most_rows, self.setup.seed);

        if state.frozen.advance(is_surprise, stored) {
            self.start_fit(Horizon::Frozen);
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

    fn most_rows(&self) -> usize {
        let cells = self.blanks.len() + 3 * self.setup.shape.outputs();
        self.setup.params.count("store").min((self.state.most_cells / cells as f64) as usize)
    }

    /// The latest stored rows that have lags.
    fn recent_rows(&self) -> usize {
        (self.state.labels.rows_in_streaks() as usize).min(self.state.store.len()).min(MOST_RECENT_ROWS)
    }

    fn start_fit(&mut self, horizon: Horizon) {
        let rows = if horizon == Horizon::Fresh { self.recent_rows() } else { self.state.store.len() };
        let (State { encoder, store, changes, frozen, fresh, .. }, shape) = (&mut self.state, &self.setup.shape);
        let Some(track) = (if horizon == Horizon::Fresh { fresh.as_mut() } else { Some(frozen) }) else { return };
        let leans = horizon == Horizon::Fresh && shape.task == Task::Regression;
        let chunks = store.latest(rows.max(super::store::CHUNK_ROWS), &self.blanks);
        track.start(Fit {
            shape: shape.clone(),
            chunks,
            attributes: encoder.for_fit(&self.fields, shape.task, horizon, &changes.rows),
            last_target: encoder.position(Attribute::Lag(Lag::Last)).filter(|_| leans),
            plan: track.plan(fixed_leaves(&self.setup).is_some(), rows),
            seed: self.setup.seed,
            rows: self.fields.rows(),
        });
    }
}

fn fixed_leaves(setup: &Setup) -> Option<usize> {
    setup.params.number_or_auto("leaves").map(|leaves| leaves as usize)
}

impl Learner for Boost {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let mut scratch = self.scratch.take().unwrap_or_default();
        for (at, scores) in scores.chunks_exact_mut(self.setup.shape.outputs()).enumerate().take(rows.len()) {
            if rows.weights()[at] > 0.0 {
                self.round(rows, at, &mut scratch, scores);
            } else {
                self.fields.read(rows, at, &mut scratch.cells);
                self.score(Horizon::Fresh, false, &mut scratch, scores);
            }
        }
        self.scratch = Some(scratch);
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let mut scratch = Scratch::default();
        for (at, scores) in scores.chunks_exact_mut(self.setup.shape.outputs()).enumerate().take(rows.len()) {
            self.fields.read(rows, at, &mut scratch.cells);
            self.score(rows.horizon(), false, &mut scratch, scores);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        let Shape { task, classes, .. } = self.setup.shape;
        let bytes = (self.state.frozen.memory() as f64).max(1e4 * classes as f64) * 2.0;
        self.setup.max_memory.check(bytes, "the trees", "use a linear learner for so many classes")?;
        self.fields.tallies.add_class(task == Task::Binary);
        [&mut self.state.frozen]
            .into_iter()
            .chain(&mut self.state.fresh)
            .for_each(|track| track.add_class(task == Task::Binary));
        self.setup.shape = Shape::new(Task::Multiclass, classes + 1, 0);
        Ok(())
    }

    fn status(&self) -> Status {
        let State { store, frozen, fresh, .. } = &self.state;
        let memory = self.fields.memory() + store.memory() + frozen.memory() + fresh.as_ref().map_or(0, Track::memory);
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

    fn snapshot(&self) -> Option<Box<dyn Learner>> {
        let (state, store) = (&self.state, Store::default());
        let (encoder, labels, recent) = (state.encoder.clone(), state.labels.clone(), state.recent.clone());
        let (changes, frozen) = (state.changes.clone(), state.frozen.snapshot());
        let state = State { encoder, store, labels, recent, changes, frozen, fresh: None, ..*state };
        let (setup, fields, blanks) = (self.setup.clone(), self.fields.clone(), self.blanks.clone());
        Some(Box::new(Self { setup, fields, state, blanks, scratch: None }))
    }

    fn save(&self, out: &mut StateWriter) {
        self.fields.save(out);
        out.put("trees", &self.state);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.fields.load(state)?;
        self.state = state.take("trees")?;
        let (State { encoder, store, labels, mean_weight, frozen, fresh, .. }, shape) =
            (&self.state, &self.setup.shape);
        self.blanks = encoder.blanks();
        let valid = encoder.is_valid(&self.fields)
            && store.is_valid(shape)
            && labels.is_valid()
            && mean_weight.is_valid()
            && [frozen].into_iter().chain(fresh).all(|track| track.is_valid(shape));
        require(valid, "the trees are out of shape")
    }

    /// Takes their statistics and their stored rows since the base, and grows a forest on both sides' rows.
    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let ((theirs, base), alignment) = (shard.downcast::<Self>()?, shard.alignment);
        if !alignment.units.is_empty() || alignment.target != crate::Affine::IDENTITY {
            return Err(crate::cannot_merge("their trees see rows on different scales; leave out --scale minmax"));
        }
        let (task, shared) = (self.setup.shape.task, base.map_or(0, |base| base.fields.rows()));
        let tasks = [task, theirs.setup.shape.task, base.map_or(task, |base| base.setup.shape.task)];
        let (index, class) = (|index: u32| alignment.index(index as usize) as u32, |class| alignment.class(class));
        let (position, classes) = (self.fields.rows() as f32, self.setup.shape.classes);
        if task != Task::Regression && (0..theirs.setup.shape.classes).any(|theirs| class(theirs) >= classes) {
            return Err(crate::cannot_merge("one has a class that the other lacks"));
        }
        let (fields, tokens) = self.fields.merge((&theirs.fields, base.map(|base| &base.fields)), tasks, index, class);
        let is_same_task = task == tasks[1] && (0..classes).all(|theirs| class(theirs) == theirs);
        let ours = |attribute: &Attribute| match *attribute {
            Attribute::Of(_, Aspect::Mean(_) | Aspect::RecentMean) | Attribute::Lag(_) if !is_same_task => None,
            Attribute::Of(field, aspect) => self.state.encoder.admit(Attribute::Of(fields[field as usize]?, aspect)),
            other => self.state.encoder.admit(other),
        };
        let attributes = theirs.state.encoder.attributes();
        let places: Vec<Option<usize>> = attributes.iter().map(ours).collect();
        self.blanks = self.state.encoder.blanks();
        let their_position = theirs.state.encoder.position(Attribute::Position);
        for example in theirs.state.store.examples() {
            if their_position.and_then(|at| example.attributes.get(at)).is_some_and(|&row| row < shared as f32) {
                continue;
            }
            let mut values = self.blanks.clone();
            for ((attribute, place), &value) in attributes.iter().zip(&places).zip(&example.attributes) {
                let value = match attribute {
                    Attribute::Of(_, Aspect::Category) if !value.is_nan() => {
                        tokens.get(value as usize).map_or(f32::NAN, |&token| token as f32)
                    }
                    Attribute::Position => position + value - shared as f32,
                    _ => value,
                };
                place.iter().for_each(|&place| values[place] = value);
            }
            let target = if task == Task::Regression { example.target } else { class(example.target as usize) as f64 };
            let most_rows = self.most_rows();
            self.state.store.push(
                Example { attributes: values, target, ..example },
                &self.blanks,
                most_rows,
                self.setup.seed,
            );
        }
        self.state.labels.merge(&theirs.state.labels, base.map(|base| &base.state.labels), class);
        if self.state.store.len() > 0 {
            self.start_fit(Horizon::Frozen);
            self.state.frozen.finish();
        }
        Ok(())
    }
}
