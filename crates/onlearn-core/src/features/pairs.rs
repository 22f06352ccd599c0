//! The labels that came with each pair of values of two columns, such as a user and a shop.
//!
//! Trees cannot find such pairs by themselves, since each is too rare. Two columns are on trial until their pairs'
//! earlier labels are seen to predict the trees' errors.

use super::tallies::{NO_TOKEN, SMOOTHING};
use serde::{Deserialize, Serialize};

/// The rows between two looks at the trials.
pub const REVIEW_EVERY: u64 = 256;
/// The standard errors by which the earlier labels must predict the errors.
const SIGNIFICANCE: f64 = 3.0;
/// A trial lasts for so many rows, or for as many as came before it.
const SHORTEST_TRIAL: u64 = 16_384;
/// These bound the cost of a row.
const MOST_IN_USE: usize = 24;
const MOST_ON_TRIAL: usize = 48;
const MOST_TRIED: usize = 512;
const LARGEST_SUM: f32 = 1e30;

/// By the two tokens: the weight of their rows, and the sum of those rows' labels less the mean of all.
type Table = foldhash::HashMap<[u32; 2], [f32; 2]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pair {
    fields: [u16; 2],
    trial_ends_at: u64,
    /// The sum of the products of effect and error, and the sum of their squares.
    evidence: [f64; 2],
    #[serde(serialize_with = "in_order")]
    table: Table,
}

/// So that the same model always has the same bytes.
fn in_order<S: serde::Serializer>(table: &Table, out: S) -> Result<S::Ok, S::Error> {
    let mut entries = Vec::from_iter(table);
    entries.sort_unstable_by_key(|(tokens, _)| **tokens);
    out.collect_map(entries)
}

fn effect([weight, sum]: [f32; 2]) -> f64 {
    (sum / (weight + SMOOTHING as f32)).into()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pairs {
    /// Only ever added to, so a pair keeps its number.
    in_use: Vec<Pair>,
    on_trial: Vec<Pair>,
    /// The fields of every pair so far, ascending.
    tried: Vec<[u16; 2]>,
}

impl Pairs {
    pub fn without_trials(&self) -> Self {
        Self { in_use: self.in_use.clone(), ..Self::default() }
    }

    pub fn in_use(&self) -> usize {
        self.in_use.len()
    }

    pub fn fields(&self, number: usize) -> [u32; 2] {
        self.in_use[number].fields.map(u32::from)
    }

    fn all(&self) -> impl Iterator<Item = &Pair> {
        self.in_use.iter().chain(&self.on_trial)
    }

    fn entries(&self) -> usize {
        self.all().map(|pair| pair.table.len()).sum()
    }

    /// How far from the mean the labels of a row's two values have been, drawn toward 0. `token` is the row's in a field.
    #[inline]
    pub fn effect(&self, number: usize, token: impl Fn(usize) -> u32) -> f64 {
        let Pair { fields, table, .. } = &self.in_use[number];
        table.get(&fields.map(|field| token(field.into()))).map_or(0.0, |&tally| effect(tally))
    }

    /// `deviation` is a row's label less the mean of all.
    pub fn learn(&mut self, token: impl Fn(usize) -> u32, deviation: f64, error: f64, weight: f64) {
        for Pair { fields, evidence, table, .. } in self.in_use.iter_mut().chain(&mut self.on_trial) {
            let tokens = fields.map(|field| token(field.into()));
            if !tokens.contains(&NO_TOKEN) {
                let tally = table.entry(tokens).or_default();
                let product = (effect(*tally) * error).clamp(-1e100, 1e100);
                *evidence = [evidence[0] + product, evidence[1] + product * product];
                let sum = tally[1] + (weight * deviation) as f32;
                *tally = [tally[0] + weight as f32, sum.clamp(-LARGEST_SUM, LARGEST_SUM)];
            }
        }
    }

    /// Ends trials and begins others. `candidates` are fields, each with whether it has many values.
    pub fn review(&mut self, candidates: &[(u16, bool)], rows: u64, most_entries: usize) {
        let has_won = |pair: &mut Pair| pair.evidence[0] > SIGNIFICANCE * pair.evidence[1].sqrt();
        self.in_use.extend(self.on_trial.extract_if(.., has_won).take(MOST_IN_USE.saturating_sub(self.in_use.len())));
        let has_room = self.in_use.len() < MOST_IN_USE;
        self.on_trial.retain(|pair| has_room && rows < pair.trial_ends_at);
        if has_room {
            self.begin_trials(candidates, rows);
        }
        while self.entries() > most_entries {
            self.fade_largest();
        }
    }

    /// One of the two must have many values. Pairs in which both do come first.
    fn begin_trials(&mut self, candidates: &[(u16, bool)], rows: u64) {
        let with = |has_many: bool| candidates.iter().filter(move |it| it.1 == has_many).map(|it| it.0);
        let pairs = |has_many| {
            with(has_many).flat_map(move |second| with(true).map(move |first| [first.min(second), first.max(second)]))
        };
        for fields in pairs(true).chain(pairs(false)).filter(|[first, second]| first != second) {
            if self.on_trial.len() >= MOST_ON_TRIAL || self.tried.len() >= MOST_TRIED {
                return;
            }
            if let Err(at) = self.tried.binary_search(&fields) {
                self.tried.insert(at, fields);
                let trial_ends_at = rows.saturating_add(rows.max(SHORTEST_TRIAL));
                self.on_trial.push(Pair { fields, trial_ends_at, evidence: [0.0; 2], table: Table::default() });
            }
        }
    }

    /// Halves what each row counts for, and forgets the values that are left with less than one.
    fn fade_largest(&mut self) {
        if let Some(pair) = self.in_use.iter_mut().chain(&mut self.on_trial).max_by_key(|pair| pair.table.len()) {
            pair.table.retain(|_, tally| {
                *tally = tally.map(|sum| 0.5 * sum);
                tally[0] >= 1.0
            });
        }
    }

    pub fn memory(&self) -> usize {
        32 * self.entries()
    }

    pub fn is_valid(&self, fields: usize) -> bool {
        let is_tally = |[weight, sum]: &[f32; 2]| (0.0..1e30).contains(weight) && sum.abs() <= LARGEST_SUM;
        self.in_use.len() <= MOST_IN_USE
            && self.all().all(|pair| pair.fields.iter().all(|&field| usize::from(field) < fields))
            && self.all().all(|pair| pair.table.values().all(is_tally))
    }
}
