//! The features of a Newton member: a constant, a scaler's coordinates, and kernel values against some centres.
//!
//! The kernel is `(1 + rate · distance² / 4)⁻⁴`: close to the Gaussian, with a longer tail and no exponential.

use super::scaler::Scaler;
use crate::Rows;
use crate::limits::are_moderate;
use onlearn_math::{Matrix, axpy, combine_rows, dot};
use serde::{Deserialize, Serialize};

/// The map that comes before distances are taken. A learned one acts on warped coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Metric {
    Plain,
    Diagonal(Vec<f64>),
    /// Symmetric.
    Full(Matrix),
}

impl Metric {
    fn transform(&self, scaler: &Scaler, point: &mut Vec<f64>, spare: &mut Vec<f64>) {
        if !matches!(self, Self::Plain) {
            scaler.warp(point);
            self.stretch(point, spare);
        }
    }

    fn stretch(&self, point: &mut Vec<f64>, spare: &mut Vec<f64>) {
        match self {
            Self::Plain => {}
            Self::Diagonal(factors) => point.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor),
            Self::Full(matrix) => {
                spare.clear();
                spare.extend((0..matrix.rows()).map(|axis| dot(matrix.row(axis), point)));
                std::mem::swap(point, spare);
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    metric: Metric,
    /// A row for each axis, and a column for each centre.
    centres: Matrix,
    norms: Vec<f64>,
    pub rate: f64,
}

/// The buffers that a row passes through.
#[derive(Default)]
pub struct Work {
    pub features: Vec<f64>,
    point: Vec<f64>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Work {
    /// The nonzeros of `features`.
    #[inline]
    pub fn sparse_features(&mut self) -> (&[u32], &[f64]) {
        compress(&self.features, &mut self.indices, &mut self.values);
        (&self.indices, &self.values)
    }
}

#[inline]
fn compress(dense: &[f64], indices: &mut Vec<u32>, values: &mut Vec<f64>) {
    indices.resize(dense.len(), 0);
    values.resize(dense.len(), 0.0);
    let (kept_indices, kept_values, mut kept) = (&mut indices[..], &mut values[..], 0);
    for (index, &value) in (0..).zip(dense) {
        (kept_indices[kept], kept_values[kept]) = (index, value);
        kept += usize::from(value != 0.0);
    }
    indices.truncate(kept);
    values.truncate(kept);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Basis {
    pub scaler: Scaler,
    pub kernel: Option<Kernel>,
}

impl Basis {
    /// Beside a kernel, more coordinates than this would cost more than they give.
    const MOST_BESIDE_KERNEL: usize = 128;

    /// A basis whose centres are the rows at `chosen`. Its rate is 1 over their mean squared distance.
    pub fn with_kernel(scaler: Scaler, metric: Metric, rows: Rows<'_>, chosen: &[usize]) -> Self {
        let (mut centres, mut norms, mut work) =
            (Matrix::zeros(scaler.len(), chosen.len()), Vec::new(), Work::default());
        for (centre, &at) in chosen.iter().enumerate() {
            scaler.locate(rows, at, &mut work.point);
            metric.transform(&scaler, &mut work.point, &mut work.values);
            work.point.iter().enumerate().for_each(|(axis, &value)| centres[(axis, centre)] = value);
            norms.push(dot(&work.point, &work.point));
        }
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let spread = mean(&norms) - (0..scaler.len()).map(|axis| mean(centres.row(axis)).powi(2)).sum::<f64>();
        let rate = 0.5 / spread.max(1e-6);
        Self { scaler, kernel: Some(Kernel { metric, centres, norms, rate }) }
    }

    /// The features before the kernel values.
    pub fn linear_len(&self) -> usize {
        1 + if self.kernel.is_some() && self.scaler.len() > Self::MOST_BESIDE_KERNEL { 0 } else { self.scaler.len() }
    }

    pub fn centres(&self) -> usize {
        self.kernel.as_ref().map_or(0, |kernel| kernel.norms.len())
    }

    pub fn len(&self) -> usize {
        self.linear_len() + self.centres()
    }

    /// About the nanoseconds that [`Self::expand`] takes.
    pub fn cost(&self) -> usize {
        100 + 10 * self.scaler.len() + self.centres() * (8 + self.scaler.len().min(64)) / 12
    }

    /// Leaves the features of row `at` in `work`.
    #[inline]
    pub fn expand(&self, rows: Rows<'_>, at: usize, work: &mut Work) {
        let Work { features, point, indices, values } = work;
        let linear = self.linear_len();
        self.scaler.locate(rows, at, point);
        features.resize(self.len(), 0.0);
        features[0] = 1.0;
        features[1..linear].copy_from_slice(&point[..linear - 1]);
        let Some(kernel) = &self.kernel else { return };
        kernel.metric.transform(&self.scaler, point, values);
        compress(point, indices, values);
        let (norm, out) = (dot(values, values), &mut features[linear..]);
        combine_rows(indices, values, kernel.centres.padded(), kernel.centres.stride(), out);
        let rate = kernel.rate / 4.0;
        onlearn_math::simd::vectorised(
            #[inline(always)]
            || {
                for (value, other) in out.iter_mut().zip(&kernel.norms) {
                    let root = 1.0 / (1.0 + rate * (norm + other - 2.0 * *value).max(0.0));
                    *value = (root * root) * (root * root);
                }
            },
        );
    }

    /// Makes a centre of the row that was last expanded into `work`, and appends its own feature there.
    pub fn add_centre(&mut self, work: &mut Work) {
        let Some(kernel) = &mut self.kernel else { return };
        kernel.centres.resize(work.point.len(), kernel.norms.len() + 1);
        work.point.iter().enumerate().for_each(|(axis, &value)| kernel.centres[(axis, kernel.norms.len())] = value);
        kernel.norms.push(dot(&work.point, &work.point));
        work.features.push(1.0);
    }

    /// The slope of `weights · features` along each axis, at the row that was last expanded into `work`.
    pub fn slope(&self, weights: &[f64], work: &mut Work) -> Vec<f64> {
        let (linear, mut slope) = (self.linear_len(), vec![0.0; self.scaler.len()]);
        if let Some(kernel) = &self.kernel {
            let values = work.features[linear..].iter().zip(&weights[linear..]);
            let pulls: Vec<f64> =
                values.map(|(value, weight)| 2.0 * kernel.rate * weight * value * value.sqrt().sqrt()).collect();
            slope.iter_mut().enumerate().for_each(|(axis, slope)| *slope = dot(kernel.centres.row(axis), &pulls));
            axpy(-pulls.iter().sum::<f64>(), &work.point, &mut slope);
            kernel.metric.stretch(&mut slope, &mut work.values);
        }
        axpy(1.0, &weights[1..linear], &mut slope[..linear - 1]);
        slope
    }

    pub fn memory(&self) -> usize {
        8 * self.scaler.len() * (self.centres() + 6)
    }

    pub fn is_valid(&self) -> bool {
        let (axes, small) = (self.scaler.len(), |values: &[f64]| values.iter().all(|value| value.abs() < 1e30));
        let shaped = |matrix: &Matrix, cols| {
            (matrix.rows(), matrix.cols()) == (axes, cols) && (0..axes).all(|axis| small(matrix.row(axis)))
        };
        let valid = |kernel: &Kernel| {
            let metric = match &kernel.metric {
                Metric::Plain => true,
                Metric::Diagonal(factors) => factors.len() == axes && small(factors),
                Metric::Full(matrix) => shaped(matrix, axes),
            };
            let sizes = (0.0..1e30).contains(&kernel.rate) && are_moderate(&kernel.norms);
            metric && sizes && shaped(&kernel.centres, kernel.norms.len())
        };
        self.scaler.is_valid() && self.kernel.as_ref().is_none_or(valid)
    }
}
