//! Contexts and actions' features on a common scale.

use crate::base::job::Pace;
use crate::data::affine::clipped;
use crate::learners::auto::scaler::Scaler;
use crate::{Batch, Rows};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// A feature is common if one row in so many has it.
const RAREST: usize = 100;

/// A context, or an action's features.
#[derive(Default)]
pub struct Point {
    /// The coordinates of the common features.
    pub dense: Vec<f64>,
    /// Every feature that is not zero, scaled so that a usual row has length 1.
    pub sparse: Vec<(u32, f64)>,
}

/// The scales of contexts, or of actions' features, as the early rows fix them.
#[derive(Serialize, Deserialize)]
pub struct Space {
    /// The common features, ascending. The scaler knows them by their positions here.
    common: Vec<u32>,
    scaler: Scaler,
    gain: f64,
}

impl Space {
    /// A space with at most `most_axes` coordinates, and the points of `rows` in it.
    pub async fn new(rows: Rows<'_>, most_axes: usize, pace: &Pace) -> (Self, Vec<Point>) {
        let mut counts = foldhash::HashMap::<u32, usize>::default();
        for row in rows.iter() {
            row.indices.iter().for_each(|&index| *counts.entry(index).or_default() += 1);
            pace.spend(10 * row.indices.len()).await;
        }
        let mut counts: Vec<_> = counts.into_iter().filter(|&(_, count)| count * RAREST >= rows.len()).collect();
        counts.sort_unstable_by_key(|&(index, count)| (Reverse(count), index));
        let mut common: Vec<u32> = counts.into_iter().take(most_axes).map(|(index, _)| index).collect();
        common.sort_unstable();

        let mut narrow = Batch::default();
        for at in 0..rows.len() {
            keep_common(&common, rows, at, &mut narrow);
            pace.spend(10 * rows.row(at).indices.len()).await;
        }
        let scaler = Scaler::new(narrow.rows(), &vec![true; common.len()], pace).await;
        let (mut space, mut points, mut squares) = (Self { common, scaler, gain: 1.0 }, Vec::new(), 0.0);
        for at in 0..rows.len() {
            points.push(space.point(rows, at));
            squares += points[at].sparse.iter().map(|(_, value)| value * value).sum::<f64>();
            pace.spend(20 * rows.row(at).indices.len()).await;
        }
        space.gain = (squares / rows.len() as f64).max(1.0).sqrt().recip();
        points.iter_mut().flat_map(|point| &mut point.sparse).for_each(|(_, value)| *value *= space.gain);
        (space, points)
    }

    pub fn axes(&self) -> usize {
        self.scaler.len()
    }

    pub fn point(&self, rows: Rows<'_>, at: usize) -> Point {
        let (mut point, mut narrow, row) = (Point::default(), Batch::default(), rows.row(at));
        if self.axes() > 0 {
            keep_common(&self.common, rows, at, &mut narrow);
            self.scaler.locate(narrow.rows(), 0, &mut point.dense);
        }
        point.sparse.reserve(row.indices.len().max(self.axes()));
        let features = self.scaler.axes().map(|(position, _)| self.common[position as usize]);
        let coordinates = features.clone().zip(&point.dense).filter(|(_, value)| **value != 0.0);
        point.sparse.extend(coordinates.map(|(index, value)| (index, self.gain * value)));
        // A feature without an axis has no known scale. It counts as much as a rare category with an axis does.
        let mut features = features.peekable();
        for (&index, &value) in row.indices.iter().zip(row.values) {
            while features.next_if(|&feature| feature < index).is_some() {}
            if features.peek() != Some(&index) {
                point.sparse.push((index, 2.0 * self.gain * clipped(value, 1.0)));
            }
        }
        point
    }

    pub fn is_valid(&self) -> bool {
        self.scaler.is_valid()
            && self.scaler.axes().all(|(position, _)| (position as usize) < self.common.len())
            && self.common.is_sorted()
            && (0.0..=1.0).contains(&self.gain)
    }
}

/// Appends row `at` with only its `common` features, numbered by their positions.
fn keep_common(common: &[u32], rows: Rows<'_>, at: usize, out: &mut Batch) {
    let (row, position) = (rows.row(at), |index: u32| Some(common.binary_search(&index).ok()? as u32));
    out.indices.reserve(row.indices.len());
    out.values.reserve(row.indices.len());
    for (&index, &value) in row.indices.iter().zip(row.values) {
        position(index).into_iter().for_each(|position| out.push(position, value));
    }
    rows.missing(at).filter_map(position).for_each(|position| out.push_missing(position));
    out.end_row(0.0, 1.0);
}
