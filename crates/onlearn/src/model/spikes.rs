//! Finds a value far beyond the rest of its column. A learner that does not scale may never recover from one.

use crate::base::table::rounded;
use crate::options::Settings;
use onlearn_core::text::quoted;
use onlearn_core::{Batch, Build, Row, Scale};
use onlearn_io::Schema;
use onlearn_math::simd::vectorised;

/// Smaller values do no lasting harm.
const LARGE: f64 = 100.0;
/// A spike is this many times the size of nine in ten of its column's other values.
const RATIO: f64 = 1000.0;
/// The other values that a suspect is judged by, and the rows in which they are looked for.
const WITNESSES: usize = 20;
const PATIENCE: usize = 10_000;
/// These bound the work on data with many large features.
const CEILINGS: usize = 4096;
const MOST_SUSPECTS: usize = 64;
const MOST_INQUIRIES: usize = 4096;
const MOST_FINDINGS: usize = 5;

/// What a spike does to a run.
#[derive(Clone, Copy)]
pub(crate) enum OnSpike {
    Warn,
    /// The model is new, so it can still be told to scale.
    RefuseNew,
    RefuseResumed,
}

pub(crate) struct Spike {
    pub place: String,
    pub finding: String,
}

struct Suspect {
    index: u32,
    value: f64,
    place: String,
    others: Vec<f64>,
    rows_searched: usize,
}

impl Suspect {
    fn gather(&mut self, batch: &Batch) {
        let rows = batch.rows().iter().take(PATIENCE - self.rows_searched).inspect(|_| self.rows_searched += 1);
        let values = rows.filter_map(|row| Some(row.values[row.indices.binary_search(&self.index).ok()?].abs()));
        self.others.extend(values.take(WITNESSES - self.others.len()));
    }
}

pub(crate) struct Spikes {
    /// The size from which a value is a suspect, by its index modulo their number.
    ceilings: Vec<f64>,
    suspects: Vec<Suspect>,
    inquiries: usize,
    findings: usize,
}

impl Spikes {
    /// `None` for a model that limits such values itself.
    pub fn of(settings: &Settings) -> Option<Self> {
        let is_exposed =
            settings.algorithm.capabilities().takes_stages && settings.recipe.scale != Some(Scale::Standard);
        is_exposed.then(|| Self { ceilings: Vec::new(), suspects: Vec::new(), inquiries: 0, findings: 0 })
    }

    /// Whether [`Self::watch`] would do nothing with the row.
    #[inline]
    pub fn ignores(&self, row: Row<'_>) -> bool {
        let ceiling = |index: usize| self.ceilings.get(index % CEILINGS).copied().unwrap_or(LARGE);
        let is_low = || row.entries().all(|(index, value)| value.abs() < ceiling(index));
        self.suspects.is_empty() && (self.inquiries == MOST_INQUIRIES || is_low())
    }

    /// Each value that proves to be a spike.
    pub fn watch(&mut self, batch: &Batch, schema: &Schema, place: impl Fn(usize) -> String) -> Vec<Spike> {
        let mut found = Vec::new();
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.retain_mut(|suspect| self.is_undecided(suspect, batch, schema, &mut found));
        // A fold without an early exit vectorises.
        let has_large = || {
            vectorised(
                #[inline(always)]
                || batch.values.iter().fold(false, |any, value| any | (value.abs() >= LARGE)),
            )
        };
        if self.inquiries < MOST_INQUIRIES && has_large() {
            self.ceilings.resize(CEILINGS, LARGE);
            for (at, row) in batch.rows().iter().enumerate() {
                let ceilings: &[f64; CEILINGS] = self.ceilings.first_chunk().expect("there are so many");
                if row.entries().fold(true, |all, (index, value)| all & (value.abs() < ceilings[index % CEILINGS])) {
                    continue;
                }
                for (index, value) in row.entries() {
                    if value.abs() < self.ceilings[index % CEILINGS] || self.inquiries == MOST_INQUIRIES {
                        continue;
                    }
                    (self.ceilings[index % CEILINGS], self.inquiries) = (2.0 * value.abs(), self.inquiries + 1);
                    let mut suspect =
                        Suspect { index: index as u32, value, place: place(at), others: Vec::new(), rows_searched: 0 };
                    if self.is_undecided(&mut suspect, batch, schema, &mut found) && suspects.len() < MOST_SUSPECTS {
                        suspects.push(suspect);
                    }
                }
            }
        }
        self.suspects = suspects;
        found
    }

    fn is_undecided(&mut self, suspect: &mut Suspect, batch: &Batch, schema: &Schema, found: &mut Vec<Spike>) -> bool {
        suspect.gather(batch);
        if suspect.others.len() < WITNESSES {
            return suspect.rows_searched < PATIENCE;
        }
        let usual = *suspect.others.select_nth_unstable_by(WITNESSES * 9 / 10 - 1, f64::total_cmp).1;
        let (ceiling, is_spike) =
            (&mut self.ceilings[suspect.index as usize % CEILINGS], suspect.value.abs() > RATIO * usual);
        if is_spike && ceiling.is_finite() && self.findings < MOST_FINDINGS {
            self.findings += 1;
            let finding = format!(
                "the feature {} is {}, where most of its values are within {}, and this learner may never recover from that",
                quoted(schema.feature_name(suspect.index)),
                rounded(suspect.value),
                rounded(usual)
            );
            found.push(Spike { place: suspect.place.clone(), finding });
        }
        *ceiling = if is_spike { f64::INFINITY } else { ceiling.max(RATIO * usual) };
        false
    }
}
