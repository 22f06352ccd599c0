//! From an attribute's value to one of at most 256 bins. Bin 0 holds missing values and rare categories,
//! unless the fit has too few of those to learn from.

use super::store::Chunk;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The values that the edges are chosen from.
const SAMPLE: usize = 8192;
/// The categories that get bins, and the rows that each needs.
pub const MOST_CATEGORIES: usize = 64;
const FEWEST_OF_A_CATEGORY: usize = 20;
/// The rows that bin 0 needs for a leaf of its own.
const FEWEST_MISSING: usize = 10;

/// How a fit is to treat an attribute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Treatment {
    Number,
    Category,
    /// A number that may be split only at these values.
    SplitAt(Vec<f32>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bins {
    pub attribute: usize,
    /// Ascending: the lowest value of each bin after the first, or the categories that have bins.
    edges: Vec<f32>,
    /// The bin of each of those categories. They are in the order of their mean targets.
    categories: Option<Vec<u8>>,
    /// The bin of a missing value or an unknown category. Where the fit has hardly any, that of a typical value.
    missing: u8,
}

impl Bins {
    /// `ranks` has a number for each row, by whose mean the categories are ordered.
    pub fn new(attribute: usize, treatment: &Treatment, blank: f32, chunks: &[Arc<Chunk>], ranks: &[f32]) -> Self {
        let cells = |stride: usize| {
            chunks.iter().flat_map(move |chunk| {
                let coded = chunk.attributes.get(attribute);
                (0..chunk.len()).step_by(stride).map(move |row| coded.map_or(blank, |coded| coded.get(row)))
            })
        };
        let (edges, categories, typical) = match treatment {
            Treatment::SplitAt(edges) => (edges.iter().rev().take(254).rev().copied().collect(), None, None),
            Treatment::Number => {
                let most = ranks.len().isqrt().clamp(16, 254);
                // An odd stride does not fall in step with cycles of the day or the week.
                let stride = [1, 3, 5, 11, 13, 17].into_iter().find(|stride| stride * SAMPLE >= ranks.len());
                let stride = stride.unwrap_or(31);
                let (missing, mut values): (Vec<f32>, Vec<f32>) = cells(stride).partition(|cell| cell.is_nan());
                values.sort_unstable_by(f32::total_cmp);
                let median = values.get(values.len() / 2).filter(|_| missing.len() * stride < FEWEST_MISSING);
                (quantiles(&values, most), None, median.copied())
            }
            Treatment::Category => {
                let (edges, bins, typical) = by_mean_rank(cells(1).zip(ranks.iter().copied()), ranks.len());
                (edges, Some(bins), typical)
            }
        };
        let bins = Self { attribute, edges, categories, missing: 0 };
        Self { missing: typical.map_or(0, |value| bins.of(value)), ..bins }
    }

    pub fn len(&self) -> usize {
        self.edges.len() + if self.is_category() { 1 } else { 2 }
    }

    pub fn is_category(&self) -> bool {
        self.categories.is_some()
    }

    #[inline]
    pub fn of(&self, value: f32) -> u8 {
        let above = self.edges.partition_point(|&edge| edge <= value);
        match &self.categories {
            _ if value.is_nan() => self.missing,
            None => above as u8 + 1,
            Some(bins) => {
                above.checked_sub(1).filter(|&at| self.edges[at] == value).map_or(self.missing, |at| bins[at])
            }
        }
    }

    pub fn is_valid(&self) -> bool {
        self.edges.len() <= 254 && self.categories.as_ref().is_none_or(|bins| bins.len() == self.edges.len())
    }
}

/// Edges half way between neighbouring values, which ascend, such that the bins hold about equal numbers.
fn quantiles(values: &[f32], most: usize) -> Vec<f32> {
    let runs: Vec<&[f32]> = values.chunk_by(|a, b| a == b).collect();
    // A value that fills many bins by itself must not take them from the others.
    let size = |run: &[f32]| run.len().min(values.len().div_ceil(most));
    let per_bin = if runs.len() <= most { 1 } else { runs.iter().map(|run| size(run)).sum::<usize>().div_ceil(most) };
    let (mut edges, mut held) = (Vec::new(), 0);
    for pair in runs.windows(2) {
        held += size(pair[0]);
        if (held >= per_bin || pair[1].len() >= 2 * per_bin) && edges.len() < 254 {
            let middle = pair[0][0].midpoint(pair[1][0]);
            edges.push(if middle > pair[0][0] { middle } else { pair[1][0] });
            held = 0;
        }
    }
    edges
}

/// The common categories, ascending, and their bins. If hardly a row has another, also the one that says least.
fn by_mean_rank(cells: impl Iterator<Item = (f32, f32)>, rows: usize) -> (Vec<f32>, Vec<u8>, Option<f32>) {
    let mut tallies = foldhash::HashMap::<u32, (usize, f32)>::default();
    for (category, rank) in cells.filter(|(category, _)| !category.is_nan()) {
        let (count, sum) = tallies.entry(category as u32).or_default();
        (*count, *sum) = (*count + 1, *sum + rank);
    }
    // Among many rare categories, the order of the means would only remember the labels.
    let fewest = if tallies.len() <= 16 { 2 } else { FEWEST_OF_A_CATEGORY }.max(rows / 2000);
    let mut common: Vec<_> = tallies.into_iter().filter(|(_, (count, _))| *count >= fewest).collect();
    common.sort_unstable_by_key(|&(category, (count, _))| (usize::MAX - count, category));
    common.truncate(MOST_CATEGORIES);
    let mean = |&(_, (count, sum)): &(u32, (usize, f32))| sum / (count as f32 + 10.0);
    common.sort_by(|a, b| mean(a).total_cmp(&mean(b)));
    let bins: BTreeMap<u32, u8> = common.iter().map(|entry| entry.0).zip(1..=254).collect();
    let others = rows - common.iter().map(|(_, (count, _))| count).sum::<usize>();
    let typical =
        common.iter().min_by(|a, b| mean(a).abs().total_cmp(&mean(b).abs())).filter(|_| others < FEWEST_MISSING);
    let (edges, bins) = bins.into_iter().map(|(category, bin)| (category as f32, bin)).unzip();
    (edges, bins, typical.map(|entry| entry.0 as f32))
}
