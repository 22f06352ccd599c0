//! Fixed coordinates for the columns of some early rows.
//!
//! Columns are centred on their medians, which keeps a sparse column sparse. For distances they are also warped by
//! asinh, which turns a long tail into a logarithmic one.

use crate::Affine;
use crate::Rows;
use crate::base::job::Pace;
use crate::data::affine::clipped;
use crate::limits::are_moderate;
use serde::{Deserialize, Serialize};

/// A value this many times further from the median than most others is an outlier.
const GROSS: f64 = 30.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Axis {
    pub scale: Affine,
    /// The largest size of a coordinate.
    bound: f64,
    /// The warp is `gain · asinh(rate · coordinate)`.
    rate: f64,
    gain: f64,
}

impl Axis {
    /// The axis for `values` and so many `zeros`; `None` if they are all alike.
    pub fn new(values: &mut Vec<f64>, zeros: usize) -> Option<Self> {
        let (cells, mut median) = ((values.len() + zeros) as f64, 0.0);
        if values.len() > zeros {
            values.resize(values.len() + zeros, 0.0);
            let middle = values.len() / 2;
            median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
        }
        values.iter_mut().for_each(|value| *value = (*value - median).abs());
        values.retain(|&distance| distance > 1e-12 * median.abs() && distance > 1e-290);
        let high = values.len().checked_sub(1)? * 9 / 10;
        let usual = *values.select_nth_unstable_by(high, f64::total_cmp).1;
        values.iter_mut().for_each(|distance| *distance /= usual);
        let reach = values.iter().copied().filter(|&distance| distance <= GROSS).fold(1.0, f64::max);
        values.iter_mut().for_each(|distance| *distance = distance.min(reach));
        // A rare feature would be blown up by its deviation alone.
        let share = (values.len() as f64 / cells).max(0.25);
        let deviation =
            |values: &[f64]| (share * values.iter().map(|x| x * x).sum::<f64>() / values.len() as f64).sqrt();
        let (unit, knee) = (deviation(values), values.iter().sum::<f64>() / cells);
        values.iter_mut().for_each(|distance| *distance = libm::asinh(*distance / knee));
        let scale = Affine::new(median, unit * usual);
        Some(Self { scale, bound: 2.0 * reach / unit, rate: unit / knee, gain: 1.0 / deviation(values) })
    }

    #[inline]
    pub fn coordinate(&self, value: f64) -> f64 {
        clipped(self.scale.apply(value), self.bound)
    }

    /// The coordinate unclipped, unless the value is an outlier.
    #[inline]
    pub fn exact_coordinate(&self, value: f64) -> f64 {
        let exact = self.scale.apply(value);
        if exact.abs() <= GROSS * self.bound { exact } else { self.coordinate(value) }
    }

    pub fn is_valid(&self) -> bool {
        self.scale.is_valid() && (0.0..1e9).contains(&self.bound) && are_moderate([&self.rate]) && self.gain.abs() < 1e9
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scaler {
    /// The features that vary, ascending, and those among them whose median is not zero.
    features: Vec<u32>,
    shifted: Vec<u32>,
    axes: Vec<Axis>,
    /// By feature, one more than its position among `features`, or 0.
    positions: Vec<u32>,
    /// Whether coordinates go unclipped, so that a line can follow a trend or a long tail.
    pub is_exact: bool,
}

impl Scaler {
    /// A scaler for the features that are `wanted`, by index.
    pub async fn new(rows: Rows<'_>, wanted: &[bool], pace: &Pace) -> Self {
        let mut columns = vec![(Vec::new(), rows.len()); rows.dimension()];
        for (at, row) in rows.iter().enumerate() {
            row.entries().filter(|&(index, _)| wanted[index]).for_each(|(index, value)| columns[index].0.push(value));
            rows.missing(at)
                .for_each(|index| columns.get_mut(index as usize).into_iter().for_each(|column| column.1 -= 1));
            pace.spend(4 * row.indices.len()).await;
        }
        let (mut features, mut axes) = (Vec::new(), Vec::new());
        for (index, (mut values, cells)) in (0..).zip(columns) {
            pace.spend(30 * values.len()).await;
            let zeros = cells.saturating_sub(values.len());
            if let Some(axis) = Axis::new(&mut values, zeros) {
                features.push(index);
                axes.push(axis);
            }
        }
        let shifted = features.iter().zip(&axes).filter(|(_, axis)| axis.scale.offset != 0.0);
        let mut positions = vec![0; features.last().map_or(0, |&last| last as usize + 1)];
        features.iter().zip(1..).for_each(|(&feature, position)| positions[feature as usize] = position);
        Self { shifted: shifted.map(|(&index, _)| index).collect(), features, axes, positions, is_exact: false }
    }

    pub fn len(&self) -> usize {
        self.axes.len()
    }

    pub fn axes(&self) -> impl Iterator<Item = (u32, &Axis)> {
        self.features.iter().copied().zip(&self.axes)
    }

    /// The axis of a feature.
    #[inline]
    pub fn position(&self, feature: u32) -> Option<usize> {
        (*self.positions.get(feature as usize)? as usize).checked_sub(1)
    }

    /// The coordinates of row `at`. A missing cell is at the median.
    #[inline]
    pub fn locate(&self, rows: Rows<'_>, at: usize, out: &mut Vec<f64>) {
        out.clear();
        out.resize(self.len(), 0.0);
        // Writing over the zeros is quicker than merging the two lists, whose branches cannot be guessed.
        self.shifted.iter().for_each(|&feature| self.set(feature, 0.0, out));
        rows.row(at).entries().for_each(|(feature, value)| self.set(feature as u32, value, out));
        rows.missing(at).filter_map(|feature| self.position(feature)).for_each(|position| out[position] = 0.0);
    }

    #[inline(always)]
    fn set(&self, feature: u32, value: f64, out: &mut [f64]) {
        if let Some(position) = self.position(feature) {
            let axis = &self.axes[position];
            out[position] = if self.is_exact { axis.exact_coordinate(value) } else { axis.coordinate(value) };
        }
    }

    pub fn warp(&self, coordinates: &mut [f64]) {
        for (value, axis) in coordinates.iter_mut().zip(&self.axes).filter(|(value, _)| **value != 0.0) {
            let size = (axis.rate * *value).abs();
            *value = axis.gain * f64::ln(size + (1.0 + size * size).sqrt()).copysign(*value);
        }
    }

    pub fn is_valid(&self) -> bool {
        self.features.len() == self.len()
            && self.features.is_sorted()
            && self.positions.iter().all(|&position| position as usize <= self.len())
            && self.axes.iter().all(Axis::is_valid)
    }
}
