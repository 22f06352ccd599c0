//! Which Newton members the shape of the data and the memory limit leave room for.

use crate::{Batch, Rows};
use serde::{Deserialize, Serialize};

const MOST_CENTRES: usize = 400;
/// Fewer centres than this are not worth having.
const FEWEST_CENTRES: usize = 24;
/// The most weights of a member over all classes, which bounds the cost of a row.
const MOST_WEIGHTS: usize = 1 << 18;
/// The features that are always few enough.
const NARROW: usize = 320;
const MOST_KEPT_BYTES: f64 = (16 << 20) as f64;
/// A fit holds about this many square matrices at once, with those of the members.
const MATRICES: f64 = 12.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Budget {
    pub kernels: bool,
    pub bytes: f64,
    pub seed: u64,
}

pub struct Plan {
    /// By index, the features that the members are to use.
    pub wanted: Vec<bool>,
    pub has_linear: bool,
    pub centres: Option<usize>,
    /// Whether more rows could give any member.
    pub has_prospects: bool,
}

impl Budget {
    pub fn is_filled_by(self, kept: &Batch) -> bool {
        let most_rows = if self.kernels { 8192 } else { 1024 };
        kept.len() >= most_rows || kept.memory() as f64 >= (0.125 * self.bytes).min(MOST_KEPT_BYTES)
    }

    pub fn plan(self, rows: Rows<'_>, outputs: usize) -> Plan {
        let mut counts = vec![0usize; rows.dimension()];
        rows.iter().flat_map(|row| row.indices).for_each(|&index| counts[index as usize] += 1);
        let from = |least: usize| counts.iter().filter(move |&&count| count >= least);
        let (seen, (most_linear, most)) = (from(1).count(), if self.kernels { (1024, 2048) } else { (NARROW, NARROW) });

        // Words and identifiers keep coming, and will soon be too many. If they are only part of a table, whose other
        // columns are always filled, the commoner features are still worth a fit.
        let is_open = seen > NARROW && 4 * rows.nonzeros() < seen * rows.len() && rows.len() < 2 * seen;
        let is_table = 5 * from(rows.len() - rows.len() / 10).sum::<usize>() >= rows.nonzeros();
        let mut common = (rows.len() / 100 + 2..=rows.len()).filter(|&least| from(least).count() <= NARROW / 2);
        let least = match is_open || seen > most {
            false => Some(1),
            true => is_table.then(|| common.next()).flatten(),
        };

        let features = least.map_or(0, |least| from(least).count());
        let fits = |side: usize| {
            let cells = side as f64 * (MATRICES * side as f64 + 4.0 * (outputs + features) as f64);
            least.is_some() && side * outputs <= MOST_WEIGHTS && 8.0 * cells <= 0.5 * self.bytes
        };
        let mut sizes = (FEWEST_CENTRES..=MOST_CENTRES).rev().step_by(8);
        Plan {
            wanted: counts.iter().map(|&count| least.is_some_and(|least| count >= least)).collect(),
            // A wide linear member is costly, and gains little on the streaming ones until the rows catch up.
            has_linear: features <= most_linear.min((4 * rows.len()).max(NARROW)) && fits(features + 1),
            centres: sizes.find(|&centres| self.kernels && fits(centres + features.min(128) + 1)),
            has_prospects: least.is_some() || seen <= most,
        }
    }
}
