//! What each entity has done, as features of its next row. `docs/reference/history.md` describes them.
//!
//! History moves when a row is seen. Its labels come later, and a row is always learned with the values that it was
//! answered with, which its [`Trace`] keeps. Features take the indices of a block that the schema has set aside.

mod entity;
mod handover;
mod screen;
mod statistic;

pub use statistic::Names;

use super::lags::DAYS;
use crate::data::recent::Recent;
use crate::limits::is_usable;
use crate::monitors::Usual;
use crate::state::require;
use crate::{Batch, ColumnKind, MemoryLimit, Result, Rows, Task};
use entity::{DAY, Entity, MOST_NUMBERS};
use handover::Arrivals;
use screen::Screen;
use serde::{Deserialize, Serialize};
use statistic::{Standing, Statistic, Summary, compressed};
use std::ops::Range;

/// The columns whose values an entity is said to have met.
const MOST_COMPANIONS: usize = 6;
const MOST_DATES: usize = 4;
const MOST_CHANNELS: usize = 3;
const MOST_COLUMNS: usize = 16;
/// In one column, and of the labels that are kept by their time of the week.
const MOST_ENTITIES: usize = 1 << 17;
const ENTITY_BYTES: usize = 320;
/// A feature is taken at this chi-squared, if it explains that share of the errors of classes, or of numbers.
/// At most so many are taken at a time.
const EVIDENCE: f64 = 32.0;
const LEAST_SHARES: [f64; 2] = [0.0003, 0.01];
const TAKEN_AT_ONCE: usize = 6;
const MOST_FOUND: usize = 40;
/// In deviations, the farthest that a target counts for.
const FARTHEST_TARGET: f64 = 30.0;

/// When a row happened, in milliseconds, and the hash of its value in each column of entities, or 0.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub time: Option<i64>,
    pub keys: &'a [u64],
}

/// A row's event, and the value that every statistic had for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    time: i64,
    keys: Vec<u64>,
    values: Vec<Option<f32>>,
    /// What the model expected of each channel.
    expected: Vec<f64>,
    /// Of the whole stream, unless no label had come.
    last_target: Option<f64>,
    /// That of the history that gave the values.
    layout: u64,
    /// Whether the history had seen the row before this trace was made for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_counted: bool,
}

impl Trace {
    /// Takes note of the answer: a value, or the probabilities of the classes.
    pub fn expect(&mut self, prediction: f64, probabilities: &[f64]) {
        let share = |channel| probabilities.get(class_of(channel)).copied().unwrap_or(0.0);
        self.expected.clear();
        match probabilities.len() {
            0 => self.expected.push(prediction),
            _ => self.expected.extend((0..MOST_CHANNELS).map(share)),
        }
    }

    pub fn memory(&self) -> usize {
        8 * (self.keys.len() + self.values.len() + self.expected.len())
    }
}

/// The class of a channel. The first is the positive one, so it keeps its meaning when a third class comes.
pub fn class_of(channel: usize) -> usize {
    [1, 0, 2][channel % MOST_CHANNELS]
}

#[derive(Clone, Serialize, Deserialize)]
struct Candidate {
    column: usize,
    statistic: Statistic,
    /// `None` once it is a feature.
    screen: Option<Screen>,
}

/// The entities that a run of predictions has moved, which leaves the model as it is.
#[derive(Default)]
pub struct Moved {
    columns: Vec<Recent<Entity>>,
    rows: u64,
    now: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    block: Range<u32>,
    /// Whether every statistic is a feature, and not only those that prove useful.
    takes_all: bool,
    capacity: usize,
    columns: Vec<Recent<Entity>>,
    /// An entity's labels by their minute of the week.
    same_times: Recent<f32>,
    /// The features that are set beside an entity's usual, and those that hold dates.
    numbers: Vec<u32>,
    dates: Vec<u32>,
    channels: usize,
    is_regression: bool,
    /// Whether labels play no part, as they cannot with anomalies or tags.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_label_free: bool,
    /// Only ever added to, as are `features`, which are places among them.
    candidates: Vec<Candidate>,
    features: Vec<usize>,
    rows: u64,
    now: i64,
    labels: u64,
    labelled_until: i64,
    next_review: u64,
    /// The first target. Others are kept as their difference from it, since single precision would lose their digits.
    origin: f64,
    last_target: f64,
    targets: [Usual; MOST_CHANNELS],
    /// A moving mean of the errors. In streaks, what they share says nothing of any entity.
    shared_error: f64,
    /// A hash of what each value of a trace means.
    layout: u64,
    arrivals: Arrivals,
}

fn mixed(key: u64, salt: u64) -> u64 {
    let product = (key ^ salt.wrapping_mul(0xd6e8_feb8_6659_fd93)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

fn same_time_key(column: usize, key: u64, time: i64) -> u64 {
    mixed(mixed(key, column as u64), time.rem_euclid(7 * DAY) as u64 / 60_000)
}

impl History {
    pub fn new(block: Range<u32>, task: Task, takes_all: bool, max_memory: MemoryLimit) -> Self {
        let (columns, same_times, numbers, dates, candidates, features, targets, shared_error) = Default::default();
        Self {
            block,
            takes_all,
            capacity: (max_memory.0 / 4 / ENTITY_BYTES as u64).clamp(64, 4 * MOST_ENTITIES as u64) as usize,
            columns,
            same_times,
            numbers,
            dates,
            channels: 1,
            is_regression: task == Task::Regression,
            is_label_free: !task.has_one_label(),
            candidates,
            features,
            rows: 0,
            now: 0,
            labels: 0,
            labelled_until: i64::MIN,
            next_review: 64,
            origin: 0.0,
            last_target: 0.0,
            targets,
            shared_error,
            layout: 0,
            arrivals: Arrivals::default(),
        }
    }

    fn value_of(row: Rows<'_>, index: u32) -> Option<f64> {
        let cells = row.row(0);
        let value = cells.indices.binary_search(&index).map(|at| cells.values[at]);
        value.ok().or_else(|| row.missing(0).all(|missing| missing != index).then_some(0.0))
    }

    fn sizes(&self, row: Rows<'_>) -> [f32; MOST_NUMBERS] {
        std::array::from_fn(|at| {
            self.numbers.get(at).and_then(|&index| Self::value_of(row, index)).map_or(f32::NAN, compressed)
        })
    }

    /// The statistics of the one `row`, from the rows before it.
    pub fn trace(&self, row: Rows<'_>, event: Event<'_>, moved: Option<&Moved>) -> Trace {
        let time = event.time.or(moved.and_then(|moved| moved.now)).unwrap_or(self.now);
        let (stranger, sizes, keys) =
            (Entity::default(), self.sizes(row), &event.keys[..event.keys.len().min(MOST_COLUMNS)]);
        let standing = |(column, &key): (usize, &u64)| {
            let known = [moved.map(|moved| &moved.columns), Some(&self.columns)].into_iter().flatten();
            let entity =
                known.filter_map(|columns| columns.get(column)?.get(key)).next().map_or(&stranger, |kept| &kept.1);
            (key != 0).then(|| Standing::new(entity, time, self.labelled_until))
        };
        let standings: Vec<_> = keys.iter().enumerate().map(standing).collect();
        let value = |&Candidate { column, statistic, .. }: &Candidate| {
            if let Statistic::SinceDate(at) = statistic {
                let date = Self::value_of(row, *self.dates.get(usize::from(at))?)?;
                return Some(compressed(((time as f64 / DAY as f64 - date) * 1e6).round() / 1e6));
            }
            let standing = standings.get(column)?.as_ref()?;
            let entity = standing.entity;
            match statistic {
                Statistic::Gap => standing.gap(),
                Statistic::Rows => Some(libm::log1pf(entity.rows)),
                Statistic::Count(span) => Some(standing.count(span)),
                Statistic::Unusual(at) => {
                    let ([rows, usual], size) = (entity.numbers.get(usize::from(at))?, sizes[usize::from(at)]);
                    (*rows > 0.0).then_some(size - usual)
                }
                Statistic::FirstWith(other) => {
                    let key = *keys.get(usize::from(other)).filter(|&&key| key != 0 && entity.rows > 0.0)?;
                    Some(f32::from(!entity.has_met(mixed(key, other.into()))))
                }
                Statistic::Label(channel, summary) => {
                    let prior = self.targets.get(usize::from(channel))?.mean as f32;
                    standing.label(channel, summary, (!self.is_regression).then_some(prior))
                }
                Statistic::SameTime(days) => {
                    let then = time.saturating_sub(i64::from(days) * DAY);
                    Some(self.same_times.get(same_time_key(column, keys[column], then))?.1)
                }
                Statistic::SinceDate(_) => None,
            }
        };
        let values =
            self.candidates.iter().map(|candidate| value(candidate).filter(|value| value.is_finite())).collect();
        Trace {
            time,
            keys: keys.to_vec(),
            values,
            expected: Vec::new(),
            last_target: (self.labels > 0).then_some(self.last_target),
            layout: self.layout,
            is_counted: false,
        }
    }

    /// Moves the history past the one `row`.
    pub fn see(&mut self, row: Rows<'_>, trace: &Trace) {
        self.arrivals.note_seen(trace);
        if trace.is_counted {
            return;
        }
        if trace.keys.len() > self.columns.len() || self.rows < 64 || self.rows.is_multiple_of(256) {
            self.add_candidates(row, trace.keys.len());
        }
        let (sizes, room) = (self.sizes(row), self.room());
        (self.rows, self.now) =
            (self.rows.saturating_add(1), if self.rows == 0 { trace.time } else { self.now.max(trace.time) });
        move_entities(&mut self.columns, &[], (self.rows, room), trace, &sizes);
        if self.is_label_free && self.rows >= self.next_review {
            self.next_review = self.rows.saturating_add(self.rows / 4);
            self.take_those_of_entities();
        }
    }

    /// With no labels to judge by, a column holds entities if it has many values, which come again.
    fn take_those_of_entities(&mut self) {
        const FEWEST_ENTITIES: usize = 30;
        let recur = |all: &Recent<Entity>| {
            all.values().map(|entity| f64::from(entity.rows)).sum::<f64>() >= 3.0 * all.len() as f64
        };
        let are_entities = Vec::from_iter(self.columns.iter().map(|all| all.len() >= FEWEST_ENTITIES && recur(all)));
        for at in 0..self.candidates.len() {
            if self.features.len() < MOST_FOUND && are_entities.get(self.candidates[at].column) == Some(&true) {
                self.take(at);
            }
        }
    }

    /// The same for a copy of the entities, which `moved` holds.
    pub fn see_aside(&self, row: Rows<'_>, trace: &Trace, moved: &mut Moved) {
        moved.columns.resize_with(self.columns.len(), Recent::default);
        (moved.rows, moved.now) = (moved.rows + 1, Some(trace.time));
        move_entities(&mut moved.columns, &self.columns, (moved.rows, self.room()), trace, &self.sizes(row));
    }

    /// The most entities of one column.
    fn room(&self) -> usize {
        (self.capacity / self.columns.len().max(1)).clamp(16, MOST_ENTITIES)
    }

    /// Finds the row's numbers and dates, and the statistics that new ones of those and new columns allow.
    fn add_candidates(&mut self, row: Rows<'_>, columns: usize) {
        let known = (self.columns.len(), self.numbers.len(), self.dates.len());
        self.columns.resize_with(columns.max(self.columns.len()), Recent::default);
        for (index, value) in row.row(0).entries().take(256).map(|(index, value)| (index as u32, value)) {
            let (list, most) = match row.column_of(index).kind {
                ColumnKind::Number if value != 1.0 => (&mut self.numbers, MOST_NUMBERS),
                ColumnKind::Time => (&mut self.dates, MOST_DATES),
                _ => continue,
            };
            if list.len() < most && !list.contains(&index) {
                list.push(index);
            }
        }
        if known != (self.columns.len(), self.numbers.len(), self.dates.len()) {
            self.list_candidates();
        }
    }

    fn list_candidates(&mut self) {
        let mut wanted: Vec<_> = (0..self.dates.len() as u8).map(|at| (0, Statistic::SinceDate(at))).collect();
        for column in 0..self.columns.len() {
            let others =
                (0..self.columns.len().min(MOST_COMPANIONS) as u8).filter(|&other| usize::from(other) != column);
            let labels =
                (0..self.channels as u8).flat_map(|channel| Summary::ALL.map(|it| Statistic::Label(channel, it)));
            let statistics = [Statistic::Gap, Statistic::Rows]
                .into_iter()
                .chain((0..4).map(Statistic::Count))
                .chain((0..self.numbers.len() as u8).map(Statistic::Unusual))
                .chain(others.map(Statistic::FirstWith))
                .chain(labels)
                .chain(DAYS.into_iter().filter(|_| self.is_regression).map(Statistic::SameTime));
            wanted.extend(statistics.map(|statistic| (column, statistic)));
        }
        let tells_without_labels =
            |it| matches!(it, Statistic::Count(0) | Statistic::Unusual(_) | Statistic::FirstWith(_));
        wanted.retain(|&(_, statistic)| !self.is_label_free || tells_without_labels(statistic));
        wanted.retain(|&wanted| self.candidates.iter().all(|known| (known.column, known.statistic) != wanted));
        for (column, statistic) in wanted {
            self.candidates.push(Candidate { column, statistic, screen: Some(Screen::default()) });
            // An entity's number of rows only ever grows, which a linear learner would extrapolate.
            if self.takes_all && statistic != Statistic::Rows {
                self.take(self.candidates.len() - 1);
            }
        }
        self.renew_layout();
    }

    fn take(&mut self, candidate: usize) {
        if self.features.len() < self.block.len() && self.candidates[candidate].screen.is_some() {
            self.features.push(candidate);
            self.candidates[candidate].screen = None;
        }
    }

    /// Appends the one `row` with the history's features.
    pub fn complete(&self, row: Rows<'_>, trace: &Trace, out: &mut Batch) {
        let (cells, Range { start, end }) = (row.row(0), self.block.clone());
        let value = |candidate: usize| {
            let value = f64::from((*trace.values.get(candidate)?)?);
            let is_label = self.candidates[candidate].statistic.channel().is_some();
            Some(if is_label { value + self.origin } else { value }).filter(|&value| is_usable(value))
        };
        let copy = |range: Range<u32>, out: &mut Batch| {
            let within = cells.entries().filter(|entry| range.contains(&(entry.0 as u32)));
            within.for_each(|(index, value)| out.push(index as u32, value));
            row.missing(0).filter(|index| range.contains(index)).for_each(|index| out.push_missing(index));
        };
        copy(0..start, out);
        for (index, &candidate) in (start..).zip(&self.features) {
            match value(candidate) {
                Some(value) => out.push(index, value),
                None => out.push_missing(index),
            }
        }
        copy(end..u32::MAX, out);
        out.list(out.len(), row.listed(0));
        out.end_row(cells.target, cells.weight);
    }

    /// Takes in the label of a row that has been seen.
    pub fn learn(&mut self, trace: &Trace, task: Task, target: f64) {
        if self.is_label_free {
            return;
        }
        if task == Task::Multiclass && self.channels < MOST_CHANNELS {
            self.channels = MOST_CHANNELS;
            self.list_candidates();
        }
        if self.labels == 0 && self.is_regression {
            self.origin = target;
            self.renew_layout();
        }
        let values: [f64; MOST_CHANNELS] = std::array::from_fn(|channel| match self.is_regression {
            true => self.targets[0].clipped(target - self.origin, FARTHEST_TARGET),
            false => f64::from(target as usize == class_of(channel)),
        });
        self.targets.iter_mut().zip(values).for_each(|(usual, value)| usual.observe(value, FARTHEST_TARGET));
        (self.labels, self.labelled_until) = (self.labels.saturating_add(1), self.labelled_until.max(trace.time));
        self.last_target = values[0];
        let narrow = values.map(|value| value.clamp(-1e30, 1e30) as f32);
        let of_stream = |days: u8| same_time_key(MOST_COLUMNS, 0, trace.time.saturating_sub(i64::from(days) * DAY));
        let same_times = DAYS.map(|days| self.same_times.get(of_stream(days)).map(|kept| f64::from(kept.1)));
        if self.is_regression {
            *self.same_times.touch(of_stream(0), self.labels, || 0.0) = narrow[0];
        }
        for (column, (entities, &key)) in self.columns.iter_mut().zip(&trace.keys).enumerate() {
            let Some(entity) = entities.get_mut(key) else { continue };
            entity.learn(trace.time, &narrow[..self.channels]);
            if self.is_regression {
                *self.same_times.touch(same_time_key(column, key, trace.time), self.labels, || 0.0) = narrow[0];
            }
        }
        if self.same_times.len() > self.capacity {
            self.same_times.trim(self.capacity / 2, |_| 1);
        }
        if !self.takes_all && self.features.len() < MOST_FOUND {
            self.screen(trace, values, same_times);
        }
    }

    /// `same_times` are the whole stream's targets at the same time of earlier days.
    fn screen(&mut self, trace: &Trace, values: [f64; MOST_CHANNELS], same_times: [Option<f64>; 2]) {
        // An answer from before the first label was a guess, against which every statistic would look useful.
        let (answered, means) =
            (trace.last_target.map_or(&[][..], |_| &trace.expected), self.targets.map(|usual| usual.mean));
        let expected = |channel: usize| answered.get(channel).map_or(means[channel], |expected| expected - self.origin);
        let error = (values[0] - expected(0)).clamp(-1e100, 1e100) - self.shared_error;
        self.shared_error += 0.1 * error;
        for (Candidate { statistic, screen, .. }, value) in self.candidates.iter_mut().zip(&trace.values) {
            let Some(screen) = screen else { continue };
            let (channel, value) = (statistic.channel(), value.map(f64::from));
            if !self.is_regression {
                let channel = channel.unwrap_or(0) % MOST_CHANNELS;
                screen.observe(value, [values[channel], expected(channel)]);
            } else if channel.is_none() {
                screen.observe(value, [error, error * error]);
            } else {
                // An earlier target matters by how far it lies from what the model expected.
                screen.observe(value.map(|value| value - expected(0)), [error, error * error]);
                let same_time = DAYS.iter().position(|&days| *statistic == Statistic::SameTime(days));
                let rival = same_time.and_then(|at| same_times[at]).or(trace.last_target);
                let guesses = value.map_or([values[0]; 2], |value| [value, rival.unwrap_or(value)]);
                screen
                    .guesses
                    .iter_mut()
                    .zip(guesses)
                    .for_each(|(total, guess)| *total += (guess - values[0]).powi(2).min(1e200));
            }
        }
        if self.labels >= self.next_review {
            self.next_review = self.labels.saturating_add((self.labels / 16).max(32));
            self.review();
        }
    }

    /// Takes the statistics with the most evidence.
    fn review(&mut self) {
        let evidence = |(at, candidate): (usize, &Candidate)| {
            let screen = candidate.screen.as_ref()?;
            let ((evidence, rows), is_own) =
                (screen.evidence(self.is_regression), screen.beats_the_stream(candidate.statistic));
            (is_own && evidence > EVIDENCE.max(LEAST_SHARES[usize::from(self.is_regression)] * rows))
                .then_some((evidence, at))
        };
        let mut found: Vec<_> = self.candidates.iter().enumerate().filter_map(evidence).collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(TAKEN_AT_ONCE.min(MOST_FOUND.saturating_sub(self.features.len())));
        for &(_, at) in &found {
            self.take(at);
            // A level that wanders is best known by the last target, and trees can lean on that only in rows that have it.
            let Candidate { column, statistic, .. } = self.candidates[at];
            let is_last = |it: &Candidate| {
                (it.column, it.statistic) == (column, Statistic::Label(0, Summary::Last))
                    && it.screen.as_ref().is_some_and(|screen| screen.beats_the_stream(it.statistic))
            };
            if let Some(last) =
                self.candidates.iter().position(is_last).filter(|_| self.is_regression && statistic.channel().is_some())
            {
                self.take(last);
            }
        }
        if !found.is_empty() {
            self.candidates.iter_mut().flat_map(|candidate| &mut candidate.screen).for_each(Screen::discount);
        }
    }

    /// The indices of the features in use.
    pub fn indices(&self) -> Range<u32> {
        self.block.start..self.block.start + self.features.len() as u32
    }

    /// Whether a feature follows an entity's latest labels, and so goes stale without them.
    pub fn leans_on_labels(&self) -> bool {
        let statistics = self.features.iter().map(|&at| self.candidates[at].statistic);
        statistics.into_iter().any(|it| {
            matches!(it, Statistic::Label(_, summary) if summary != Summary::Mean)
                || matches!(it, Statistic::SameTime(_))
        })
    }

    /// The columns of entities that give a feature, ascending.
    pub fn used_columns(&self) -> Vec<usize> {
        let used = self
            .features
            .iter()
            .map(|&at| &self.candidates[at])
            .filter(|it| !matches!(it.statistic, Statistic::SinceDate(_)));
        used.map(|candidate| candidate.column).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// A feature in plain words, with its value if that is given. `None` if the index is not one of the history's.
    pub fn phrase(&self, index: u32, value: Option<f64>, names: &dyn Names) -> Option<String> {
        let Candidate { column, statistic, .. } =
            self.candidates[*self.features.get(index.checked_sub(self.block.start)? as usize)?];
        Some(statistic.phrase(&names.entity(column), value, [&self.numbers, &self.dates], names))
    }

    pub fn memory(&self) -> usize {
        let entities: usize = self.columns.iter().map(Recent::len).sum();
        ENTITY_BYTES * (entities + self.candidates.len()) + 32 * self.same_times.len() + self.arrivals.memory()
    }

    /// Checks a history that came from a file against its model.
    pub fn check(&self, block: Option<Range<u32>>, task: Task) -> Result<()> {
        let valid = block.as_ref() == Some(&self.block)
            && self.is_regression == (task == Task::Regression)
            && self.features.len() <= self.block.len()
            && self.features.iter().all(|&at| at < self.candidates.len())
            && (1..=MOST_CHANNELS).contains(&self.channels)
            && self.columns.len() <= MOST_COLUMNS;
        require(valid, "the entities' history is out of shape")
    }
}

/// Moves each of a row's entities in `columns`. One that is not there starts from its record in `earlier`.
fn move_entities(
    columns: &mut [Recent<Entity>],
    earlier: &[Recent<Entity>],
    (row, room): (u64, usize),
    trace: &Trace,
    sizes: &[f32],
) {
    let present = || trace.keys.iter().copied().enumerate().filter(|&(_, key)| key != 0);
    for (column, key) in present() {
        let Some(entities) = columns.get_mut(column) else { break };
        let before = || {
            earlier.get(column).and_then(|entities| entities.get(key)).map(|kept| kept.1.clone()).unwrap_or_default()
        };
        let companions = present().filter(|&(other, _)| other != column && other < MOST_COMPANIONS);
        entities.touch(key, row, before).see(
            trace.time,
            sizes,
            companions.map(|(other, key)| mixed(key, other as u64)),
        );
        if entities.len() > room {
            entities.trim(room - room / 4, |_| 1);
        }
    }
}
