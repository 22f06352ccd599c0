//! Contexts and actions' features on a common scale.

use crate::Rows;
use crate::base::job::Pace;
use crate::data::affine::clipped;
use crate::learners::auto::scaler::Axis;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// A feature is common if one row in so many has it.
const RAREST: usize = 100;

/// A context, or an action's features.
#[derive(Default)]
pub struct Point {
    /// The coordinates of the common features.
    pub dense: Vec<f64>,
    /// The rare features, and if asked for the others too, scaled so that a usual row has length 1.
    pub sparse: Vec<(u32, f64)>,
}

/// The scales of contexts, or of actions' features, as the early rows fix them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Space {
    /// The common features that vary, and those that do not. Both ascend.
    axes: Vec<(u32, Axis)>,
    constants: Vec<u32>,
    gain: f64,
    /// The median size of a rare feature's value.
    rare_unit: f64,
    pub has_rare_features: bool,
}

impl Space {
    /// A space with at most `most_axes` coordinates, and the whole points of `rows` in it.
    pub async fn new(rows: Rows<'_>, most_axes: usize, pace: &Pace) -> (Self, Vec<Point>) {
        // Each feature's nonzero values, and its missing cells.
        let mut columns = foldhash::HashMap::<u32, (Vec<f64>, usize)>::default();
        for (at, row) in rows.iter().enumerate() {
            row.entries().for_each(|(index, value)| columns.entry(index as u32).or_default().0.push(value));
            rows.missing(at).for_each(|index| columns.entry(index).or_default().1 += 1);
            pace.spend(20 * row.indices.len()).await;
        }
        let mut columns: Vec<_> = columns.into_iter().filter(|(_, (values, _))| !values.is_empty()).collect();
        columns.sort_unstable_by_key(|(index, (values, _))| (Reverse(values.len()), *index));
        let common = most_axes.min(columns.partition_point(|(_, (values, _))| values.len() * RAREST >= rows.len()));
        let has_rare_features = common < columns.len();
        let mut sizes = Vec::from_iter(columns.drain(common..).flat_map(|(_, (values, _))| values).map(f64::abs));
        let middle = sizes.len() / 2;
        let rare_unit = if has_rare_features { *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 } else { 1.0 };
        columns.sort_unstable_by_key(|&(index, _)| index);

        let mut space = Self { axes: Vec::new(), constants: Vec::new(), gain: 1.0, rare_unit, has_rare_features };
        for (index, (mut values, missing)) in columns {
            pace.spend(50 * values.len()).await;
            let zeros = rows.len().saturating_sub(values.len() + missing);
            match Axis::new(&mut values, zeros) {
                Some(axis) => space.axes.push((index, axis)),
                None => space.constants.push(index),
            }
        }
        let (mut points, mut squares) = (Vec::new(), 0.0);
        for at in 0..rows.len() {
            points.push(space.point(rows, at, true));
            squares += points[at].sparse.iter().map(|(_, value)| value * value).sum::<f64>();
            pace.spend(10 * (rows.row(at).indices.len() + space.axes())).await;
        }
        space.gain = (squares / rows.len() as f64).max(1.0).sqrt().recip();
        points.iter_mut().flat_map(|point| &mut point.sparse).for_each(|(_, value)| *value *= space.gain);
        (space, points)
    }

    pub fn axes(&self) -> usize {
        self.axes.len()
    }

    /// A missing cell is at the median. Unless `is_whole`, the sparse part has only the rare features.
    #[inline]
    pub fn point(&self, rows: Rows<'_>, at: usize, is_whole: bool) -> Point {
        // Most actions have no features.
        if self.axes.is_empty() && rows.row(at).indices.is_empty() {
            Point::default()
        } else {
            self.locate(rows, at, is_whole)
        }
    }

    fn locate(&self, rows: Rows<'_>, at: usize, is_whole: bool) -> Point {
        let (row, mut dense, mut sparse) = (rows.row(at), Vec::with_capacity(self.axes()), Vec::new());
        // A feature without an axis has no known scale. It counts as much as a rare category with an axis does.
        let mut unscaled = |(&index, &value): (&u32, &f64)| {
            if is_whole || self.constants.binary_search(&index).is_err() {
                sparse.push((index, 2.0 * self.gain * clipped(value / self.rare_unit, 1.0)));
            }
        };
        let alike = self.axes.iter().zip(row.indices).take_while(|((feature, _), index)| feature == *index).count();
        dense.extend(self.axes.iter().zip(&row.values[..alike]).map(|((_, axis), &value)| axis.coordinate(value)));
        let mut entries = row.indices[alike..].iter().zip(&row.values[alike..]).peekable();
        for (feature, axis) in &self.axes[alike..] {
            while let Some(entry) = entries.next_if(|&(index, _)| index < feature) {
                unscaled(entry);
            }
            dense.push(axis.coordinate(entries.next_if(|&(index, _)| index == feature).map_or(0.0, |entry| *entry.1)));
        }
        entries.for_each(unscaled);
        for index in rows.missing(at) {
            self.axes.binary_search_by_key(&index, |axis| axis.0).into_iter().for_each(|axis| dense[axis] = 0.0);
        }
        if is_whole {
            let coordinates = self.axes.iter().zip(&dense).filter(|(_, value)| **value != 0.0);
            sparse.splice(0..0, coordinates.map(|(&(index, _), value)| (index, self.gain * value)).collect::<Vec<_>>());
        }
        Point { dense, sparse }
    }

    pub fn is_valid(&self) -> bool {
        self.axes.iter().all(|(_, axis)| axis.is_valid()) && (0.0..=1.0).contains(&self.gain) && self.rare_unit > 0.0
    }
}
