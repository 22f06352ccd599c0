//! A row as the cells of a table, with a token for each value and the statistics of its labels.
//!
//! A whole number has two tokens: its own, and that of the range around it. If its own predicts the labels better, the
//! column holds identifiers.

use super::calendar::{Cycle, Timeline};
use super::pairs::{self, Pairs};
use super::precision::Precision;
use super::tallies::{NO_TOKEN, Tallies, channel_value};
use crate::data::feature_map::FeatureMap;
use crate::limits::MAX_FEATURE_INDEX;
use crate::state::require;
use crate::{Column, ColumnKind};
use crate::{Result, Rows, StateReader, StateWriter, Task};
use serde::{Deserialize, Serialize};

/// So many columns get a field when they first have a value. A later one must have had a value in one row of `RAREST`.
const FREE_FIELDS: usize = 128;
const RAREST: u64 = 64;
const FEWEST_VALUES: u32 = 4;
pub const MOST_FIELDS: usize = 1024;
/// So that one column of identifiers leaves room for the others.
const MOST_TOKENS_A_FIELD: u32 = 1 << 16;
/// The standard errors by which a number's own token must predict better than its range's.
const IDENTIFIER_SIGNIFICANCE: f64 = 3.0;
const FEW_CATEGORIES: u32 = 12;
/// More whole numbers than this may be codes that say something only in pairs.
const MANY_NUMBERS: u32 = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub kind: ColumnKind,
    /// The column's id, and one of its features.
    id: u32,
    feature: u32,
    pub timeline: Timeline,
    /// The values that have tokens of their own.
    pub values: u32,
    has_fractions: bool,
    pub is_identifier: bool,
    /// What the numbers' own tokens have saved in squared error: the sum, and the sum of squares.
    savings: [f64; 2],
    pub precision: Precision,
}

impl Field {
    /// Whether its values are too many for trees to ask about one by one.
    pub fn has_many_values(&self) -> bool {
        self.is_identifier || self.kind == ColumnKind::Category && self.values > FEW_CATEGORIES
    }

    /// Whether it holds categories, or whole numbers that may be codes.
    fn is_discrete(&self) -> bool {
        self.kind == ColumnKind::Category || !self.has_fractions && self.values > FEW_CATEGORIES
    }
}

/// What a token stands for within its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Key {
    Category(u32),
    Whole(i64),
    /// The sign, the exponent and two more bits of a number.
    Range(u32),
    /// The hour, the weekday, the twelfth of the year or the hour of the week.
    Phase(u8, u8),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    /// A number, or the index of a category's feature. NaN if the cell is missing.
    pub value: f64,
    pub token: u32,
    pub range: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Feature {
    #[default]
    Unseen,
    /// The rows in which it has had a value.
    Waiting(u32),
    In(u32),
}

#[derive(Clone, Debug)]
pub struct Fields {
    takes_words: bool,
    most_tokens: usize,
    fields: Vec<Field>,
    features: FeatureMap<Feature>,
    /// The field and the key of each token from 1.
    keys: Vec<(u32, Key)>,
    tokens: foldhash::HashMap<(u32, Key), u32>,
    pub tallies: Tallies,
    pub pairs: Pairs,
    rows: u64,
}

impl Fields {
    pub fn new(channels: usize, takes_words: bool, bytes: f64) -> Self {
        let (fields, features, keys, tokens, pairs) = Default::default();
        let most_tokens = (bytes / 400.0).min(f64::from(1 << 17)) as usize;
        Self {
            takes_words,
            most_tokens,
            fields,
            features,
            keys,
            tokens,
            tallies: Tallies::new(channels),
            pairs,
            rows: 0,
        }
    }

    pub fn all(&self) -> &[Field] {
        &self.fields
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn tokens(&self) -> usize {
        self.keys.len() + 1
    }

    /// The feature of each column of times.
    pub fn times(&self) -> impl Iterator<Item = (u32, &Timeline)> {
        self.fields.iter().filter(|field| field.kind == ColumnKind::Time).map(|field| (field.feature, &field.timeline))
    }

    /// The first field of times that run one way, and have done so for days.
    pub fn clock(&self) -> Option<usize> {
        let is_clock = |timeline: &Timeline| timeline.is_clock() && timeline.has_repeated(Cycle::Day);
        self.fields.iter().position(|field| field.kind == ColumnKind::Time && is_clock(&field.timeline))
    }

    /// Whether some columns were left out, for being rare or too many.
    pub fn is_partial(&self) -> bool {
        self.fields.len() >= FREE_FIELDS
    }

    /// Gives fields to the new columns of a row that is to be learned.
    pub fn admit(&mut self, rows: Rows<'_>, at: usize) {
        for &index in rows.row(at).indices {
            let seen = match self.features.get(index) {
                Feature::In(_) => continue,
                Feature::Waiting(seen) => seen.saturating_add(1),
                Feature::Unseen if !self.takes_words && rows.column_of(index).kind == ColumnKind::Text => continue,
                Feature::Unseen => 1,
            };
            let is_common = seen >= FEWEST_VALUES && u64::from(seen) * RAREST >= self.rows;
            let is_due = is_common && self.fields.len() < MOST_FIELDS && seen.is_power_of_two();
            let field = (seen == 1 || is_due).then(|| self.field_for(index, rows.column_of(index), is_due)).flatten();
            *self.features.get_mut(index) = field.map_or(Feature::Waiting(seen), Feature::In);
        }
    }

    fn field_for(&mut self, feature: u32, Column { id, kind }: Column, is_common: bool) -> Option<u32> {
        let is_it = |field: &Field| field.id == id && field.kind == kind;
        if let Some(field) = (kind == ColumnKind::Category).then(|| self.fields.iter().position(is_it)).flatten() {
            return Some(field as u32);
        }
        let is_wanted = match kind {
            ColumnKind::Text => is_common,
            _ => is_common || self.fields.len() < FREE_FIELDS,
        };
        is_wanted.then(|| {
            let (timeline, values, has_fractions, is_identifier, savings, precision) = Default::default();
            self.fields.push(Field {
                kind,
                id,
                feature,
                timeline,
                values,
                has_fractions,
                is_identifier,
                savings,
                precision,
            });
            self.fields.len() as u32 - 1
        })
    }

    /// A cell for each field. Values that have not been learned have no token.
    pub fn read(&self, rows: Rows<'_>, at: usize, cells: &mut Vec<Cell>) {
        let blank = |field: &Field| match field.kind {
            ColumnKind::Number | ColumnKind::Text | ColumnKind::Derived => 0.0,
            ColumnKind::Time | ColumnKind::Category => f64::NAN,
        };
        cells.clear();
        cells.extend(self.fields.iter().map(|field| Cell { value: blank(field), ..Cell::default() }));
        let row = rows.row(at);
        let present = row.indices.iter().copied().zip(row.values.iter().copied());
        for (index, value) in present.chain(rows.missing(at).map(|index| (index, f64::NAN))) {
            if let Feature::In(field) = self.features.get(index) {
                let is_category = self.fields[field as usize].kind == ColumnKind::Category && !value.is_nan();
                let value = if is_category { index.into() } else { value };
                let [token, range] =
                    self.keys_of(field, value).map(|key| key.map_or(NO_TOKEN, |key| self.token(field, key)));
                cells[field as usize] = Cell { value, token, range };
            }
        }
    }

    /// The keys of a value's own token and of its range's.
    #[inline]
    fn keys_of(&self, field: u32, value: f64) -> [Option<Key>; 2] {
        let field = &self.fields[field as usize];
        match field.kind {
            _ if value.is_nan() || value == 0.0 && field.kind != ColumnKind::Category => [None; 2],
            ColumnKind::Category => [Some(Key::Category(value as u32)), None],
            ColumnKind::Number => {
                let is_whole = !field.has_fractions && value.abs() > 8.0 && value as i64 as f64 == value;
                [is_whole.then_some(Key::Whole(value as i64)), Some(Key::Range((value.to_bits() >> 50) as u32))]
            }
            _ => [None; 2],
        }
    }

    #[inline]
    fn token(&self, field: u32, key: Key) -> u32 {
        self.tokens.get(&(field, key)).copied().unwrap_or(NO_TOKEN)
    }

    /// The token of a key, which is made if there is room.
    fn intern(&mut self, field: u32, key: Key) -> u32 {
        let (known, values) = (self.token(field, key), self.fields[field as usize].values);
        let is_own = matches!(key, Key::Category(_) | Key::Whole(_));
        if known != NO_TOKEN || self.keys.len() >= self.most_tokens || is_own && values >= MOST_TOKENS_A_FIELD {
            return known;
        }
        self.fields[field as usize].values += u32::from(is_own);
        self.keys.push((field, key));
        self.tokens.insert((field, key), self.keys.len() as u32);
        self.tallies.push();
        self.keys.len() as u32
    }

    /// Gives tokens to the new values among the cells of a row that is to be learned.
    pub fn intern_all(&mut self, cells: &mut [Cell]) {
        for (field, cell) in (0..).zip(cells) {
            let [own, range] = self.keys_of(field, cell.value);
            if let Some(key) = own.filter(|_| cell.token == NO_TOKEN) {
                cell.token = self.intern(field, key);
            }
            if let Some(key) = range.filter(|_| cell.range == NO_TOKEN) {
                cell.range = self.intern(field, key);
            }
            for key in self.phases(field, cell.value) {
                self.intern(field, key);
            }
        }
    }

    fn phases(&self, field: u32, days: f64) -> impl Iterator<Item = Key> + use<> {
        let Field { kind, timeline, .. } = &self.fields[field as usize];
        let keys = (*kind == ColumnKind::Time && !days.is_nan()).then(|| {
            let [hour, weekday, season] =
                Cycle::ALL.map(|cycle| timeline.has_repeated(cycle).then(|| cycle.phase(days) as u8));
            let hour_of_week = hour.zip(weekday).map(|(hour, weekday)| 24 * weekday + hour);
            (0..)
                .zip([hour, weekday, season, hour_of_week])
                .filter_map(|(cycle, phase)| Some(Key::Phase(cycle, phase?)))
        });
        keys.into_iter().flatten()
    }

    /// The tokens that stand for a row: categories, identifiers, ranges of numbers and phases of times.
    pub fn tokens_of(&self, cells: &[Cell], tokens: &mut Vec<u32>) {
        for ((number, field), cell) in (0..).zip(&self.fields).zip(cells) {
            let is_own = field.is_identifier || field.kind == ColumnKind::Category;
            let phases = self.phases(number, cell.value).map(|key| self.token(number, key));
            let own = if is_own { cell.token } else { NO_TOKEN };
            tokens.extend([own, cell.range].into_iter().chain(phases).filter(|&token| token != NO_TOKEN));
        }
    }

    /// The smoothed mean of the labels that came with the cell's value.
    #[inline]
    pub fn mean(&self, cell: Cell, channel: usize) -> f64 {
        let narrowed = |prior, token| if token == NO_TOKEN { prior } else { self.tallies.mean(token, channel, prior) };
        [cell.range, cell.token].into_iter().fold(self.tallies.overall_mean(channel), narrowed)
    }

    /// Takes note of a row's label.
    pub fn learn(&mut self, cells: &[Cell], task: Task, target: f64, weight: f64) {
        self.rows = self.rows.saturating_add(1);
        for (at, &cell) in cells.iter().enumerate() {
            if cell.token != NO_TOKEN && cell.range != NO_TOKEN && !self.fields[at].is_identifier {
                self.test_as_identifier(at, cell, task, target);
            }
            let field = &mut self.fields[at];
            match field.kind {
                _ if cell.value.is_nan() => {}
                ColumnKind::Time => field.timeline.observe(cell.value),
                _ => field.has_fractions |= cell.value as i64 as f64 != cell.value,
            }
            if matches!(field.kind, ColumnKind::Number | ColumnKind::Time) && !cell.value.is_nan() {
                field.precision.observe(cell.value);
            }
            for token in [cell.token, cell.range].into_iter().filter(|&token| token != NO_TOKEN) {
                self.tallies.add(token, self.rows, task, target, weight);
            }
        }
        self.tallies.add(0, self.rows, task, target, weight);
    }

    /// Tallies a label of one channel for the row's pairs of values. `error` is the label less what the trees expected.
    pub fn learn_pairs(&mut self, cells: &[Cell], (target, weight): (f64, f64), error: f64) {
        let deviation = target - self.tallies.overall_mean(0);
        self.pairs.learn(|field| cells[field].token, deviation, error, weight);
        if self.rows.is_multiple_of(pairs::REVIEW_EVERY) {
            let candidates = self.fields.iter().enumerate().filter(|(_, field)| field.is_discrete());
            let candidates = Vec::from_iter(
                candidates.map(|(at, field)| (at as u16, field.has_many_values() || field.values > MANY_NUMBERS)),
            );
            self.pairs.review(&candidates, self.rows, 4 * self.most_tokens);
        }
    }

    /// Weighs how far the labels stray from their range's mean in the direction of their own value's.
    fn test_as_identifier(&mut self, at: usize, cell: Cell, task: Task, target: f64) {
        let saving = |channel| {
            let around = self.mean(Cell { token: NO_TOKEN, ..cell }, channel);
            let step = 0.5 * (self.mean(cell, channel) - around);
            step * (2.0 * (channel_value(task, target, channel) - around) - step)
        };
        let saving = (0..self.tallies.channels()).map(saving).sum::<f64>().clamp(-1e100, 1e100);
        let Field { savings: [sum, squares], is_identifier, values, .. } = &mut self.fields[at];
        (*sum, *squares) = (*sum + saving, *squares + saving * saving);
        *is_identifier = *values > 16 && *sum > IDENTIFIER_SIGNIFICANCE * squares.sqrt();
    }

    pub fn memory(&self) -> usize {
        let values = 60 * self.keys.len() + self.tallies.memory() + self.pairs.memory();
        self.features.memory() + values + size_of_val(&self.fields[..])
    }

    /// A copy that only reads rows.
    pub fn snapshot(&self) -> Self {
        let (fields, features, keys) = (self.fields.clone(), self.features.clone(), self.keys.clone());
        let (tokens, tallies, pairs) = (self.tokens.clone(), self.tallies.clone(), self.pairs.without_trials());
        Self { fields, features, keys, tokens, tallies, pairs, ..*self }
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("fields", &(&self.fields, self.rows, self.most_tokens));
        out.put_compact("tokens", &(self.features.iter().collect::<Vec<_>>(), &self.keys, &self.tallies));
        out.put_compact("pairs", &self.pairs);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let channels = self.tallies.channels();
        let features: Vec<(u32, Feature)>;
        (self.fields, self.rows, self.most_tokens) = state.take("fields")?;
        (features, self.keys, self.tallies) = state.take("tokens")?;
        self.pairs = state.take("pairs")?;
        let is_field = |field: u32| (field as usize) < self.fields.len();
        let is_placed = |&(index, feature): &(u32, Feature)| {
            index <= MAX_FEATURE_INDEX && !matches!(feature, Feature::In(field) if !is_field(field))
        };
        let valid = self.fields.len() <= MOST_FIELDS
            && self.fields.iter().all(|field| field.timeline.is_valid() && field.values <= MOST_TOKENS_A_FIELD)
            && self.fields.iter().all(|field| field.precision.is_valid())
            && features.iter().all(is_placed)
            && self.keys.iter().all(|&(field, _)| is_field(field))
            && self.pairs.is_valid(self.fields.len())
            && self.tallies.is_valid(self.tokens(), channels);
        require(valid, "the columns' statistics are out of shape")?;
        features.into_iter().for_each(|(index, feature)| *self.features.get_mut(index) = feature);
        self.tokens = self.keys.iter().copied().zip(1..).collect();
        Ok(())
    }

    /// Takes in the columns and values of another model, and what it has tallied since `base`. `index` and `class`
    /// give ours for theirs. Returns our field for each of their fields, and our token for each of their tokens.
    pub fn merge(
        &mut self,
        (theirs, base): (&Self, Option<&Self>),
        tasks: [Task; 3],
        index: impl Fn(u32) -> u32,
        class: impl Fn(usize) -> usize,
    ) -> (Vec<Option<u32>>, Vec<u32>) {
        let mut fields = vec![None; theirs.fields.len()];
        let members = || {
            let placed = theirs.features.iter().filter(|&(feature, _)| index(feature) <= MAX_FEATURE_INDEX);
            placed.filter_map(|(feature, &place)| match place {
                Feature::In(field) => Some((index(feature), field as usize)),
                _ => None,
            })
        };
        for (feature, field) in members() {
            if let Feature::In(ours) = self.features.get(feature) {
                fields[field] = Some(ours);
            }
        }
        for (feature, field) in members() {
            let Field { id, kind, timeline, is_identifier, precision, .. } = theirs.fields[field];
            if fields[field].is_none() && self.fields.len() < MOST_FIELDS {
                fields[field] = self.field_for(feature, Column { id, kind }, true);
            }
            if let Some(ours) = fields[field] {
                *self.features.get_mut(feature) = Feature::In(ours);
                let ours = &mut self.fields[ours as usize];
                ours.timeline.take_in(&timeline);
                ours.is_identifier |= is_identifier;
                ours.precision.rescaling = ours.precision.rescaling.or(precision.rescaling);
            }
        }
        let mut tokens = vec![0];
        for &(field, key) in &theirs.keys {
            let key = if let Key::Category(feature) = key { Key::Category(index(feature)) } else { key };
            tokens.push(fields[field as usize].map_or(NO_TOKEN, |field| self.intern(field, key)));
        }
        for (sign, other, task) in [(1.0, theirs, tasks[1])].into_iter().chain(base.map(|base| (-1.0, base, tasks[2])))
        {
            let pairs =
                (0..other.tokens() as u32).zip(&tokens).filter(|&(theirs, &ours)| theirs == 0 || ours != NO_TOKEN);
            pairs.for_each(|(token, &ours)| {
                self.tallies.take_in(ours, sign, (&other.tallies, token), [task, tasks[0]], &class)
            });
        }
        self.rows = self.rows.saturating_add(theirs.rows.saturating_sub(base.map_or(0, |base| base.rows)));
        (fields, tokens)
    }

    /// Whether a cell holds a category that was common, and has now been away for far longer than ever before.
    pub fn has_dormant_category(&self, cells: &[Cell]) -> bool {
        self.fields.iter().zip(cells).any(|(field, cell)| {
            let tally = self.tallies.of(cell.token);
            let usual_gap = tally.last.saturating_sub(tally.first) as f64 / tally.weight;
            let is_common = field.kind == ColumnKind::Category && cell.token != NO_TOKEN && tally.weight >= 30.0;
            is_common && self.rows.saturating_sub(tally.last) as f64 > (30.0 * usual_gap).max(256.0)
        })
    }

    /// Whether a cell holds a category that first came after row `since`, in a column where new ones are rare.
    pub fn has_new_category(&self, cells: &[Cell], since: u64) -> bool {
        self.fields.iter().zip(cells).any(|(field, cell)| {
            let tally = self.tallies.of(cell.token);
            let is_closed = field.kind == ColumnKind::Category && u64::from(field.values) * 50 < self.rows;
            is_closed && cell.token != NO_TOKEN && (tally.weight == 0.0 || tally.first > since)
        })
    }
}
