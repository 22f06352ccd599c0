//! The kernels, and the median distance that a width is measured by.

use crate::{Params, Row, Rows};
use onlearn_math::{Matrix, decay, dot};

/// A row whose kernel value with itself is above this counts as zero: products of such values would overflow.
const LARGEST_OWN: f64 = 1e100;
/// The median distance is taken over the pairs of at most this many rows.
const MEDIAN_ROWS: usize = 128;
pub const WIDTHS: std::ops::RangeInclusive<f64> = 1e-150..=1e150;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Gaussian,
    Laplacian,
    Polynomial { degree: i32 },
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub form: Form,
    pub width: f64,
}

impl Form {
    /// A learner with no `kernel` parameter works on the features themselves.
    pub fn of(params: &Params) -> Self {
        match params.values().contains_key("kernel").then(|| params.word("kernel")) {
            Some("gaussian") => Self::Gaussian,
            Some("laplacian") => Self::Laplacian,
            Some("polynomial") => Self::Polynomial { degree: params.count("degree") as i32 },
            _ => Self::Linear,
        }
    }
}

impl Kernel {
    pub const LINEAR: Self = Self { form: Form::Linear, width: 1.0 };

    /// Whether values follow from the distance between two rows, and not from their product.
    pub fn is_radial(self) -> bool {
        matches!(self.form, Form::Gaussian | Form::Laplacian)
    }

    /// The value of a row with itself, from its squared norm; `None` if the row is too large to work with.
    pub fn own(self, norm: f64) -> Option<f64> {
        Some(if self.is_radial() { 1.0 } else { self.of_measure(norm) }).filter(|&own| own <= LARGEST_OWN)
    }

    pub fn between(self, a: Row<'_>, b: Row<'_>) -> f64 {
        self.of_measure(if self.is_radial() { squared_distance(a, b) } else { product(a, b) })
    }

    /// Turns squared distances, or products if the kernel is not radial, into kernel values.
    pub fn apply(self, measures: &mut Matrix) {
        let measures = measures.padded_mut();
        match self.form {
            Form::Gaussian => decay(measures, 0.5 / (self.width * self.width)),
            Form::Laplacian => {
                measures.iter_mut().for_each(|measure| *measure = measure.sqrt());
                decay(measures, 1.0 / self.width);
            }
            Form::Polynomial { .. } => measures.iter_mut().for_each(|measure| *measure = self.of_measure(*measure)),
            Form::Linear => {}
        }
    }

    fn of_measure(self, measure: f64) -> f64 {
        let exponent = match self.form {
            Form::Gaussian => measure * (0.5 / (self.width * self.width)),
            Form::Laplacian => measure.sqrt() / self.width,
            Form::Polynomial { degree } => return (1.0 + measure / (self.width * self.width)).powi(degree),
            Form::Linear => return measure,
        };
        let mut value = [exponent];
        decay(&mut value, 1.0);
        value[0]
    }
}

pub fn squared_norm(row: Row<'_>) -> f64 {
    dot(row.values, row.values)
}

pub fn squared_distance(a: Row<'_>, b: Row<'_>) -> f64 {
    sum_over_features(a, b, |x, y| (x - y) * (x - y))
}

fn product(a: Row<'_>, b: Row<'_>) -> f64 {
    sum_over_features(a, b, |x, y| x * y)
}

fn sum_over_features(a: Row<'_>, b: Row<'_>, term: impl Fn(f64, f64) -> f64) -> f64 {
    if a.indices == b.indices {
        return a.values.iter().zip(b.values).map(|(&x, &y)| term(x, y)).sum();
    }
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while i < a.indices.len() && j < b.indices.len() {
        let (in_a, in_b) = (a.indices[i] <= b.indices[j], b.indices[j] <= a.indices[i]);
        sum += term(if in_a { a.values[i] } else { 0.0 }, if in_b { b.values[j] } else { 0.0 });
        (i, j) = (i + usize::from(in_a), j + usize::from(in_b));
    }
    a.values[i..].iter().chain(&b.values[j..]).fold(sum, |sum, &x| sum + term(x, 0.0))
}

/// The median distance between two rows that differ, or 1 if none do. Many rows are thinned out evenly first.
pub fn median_distance(rows: Rows<'_>) -> f64 {
    let learned: Vec<Row<'_>> = rows.iter().filter(|row| row.weight > 0.0).collect();
    let kept = learned.len().min(MEDIAN_ROWS);
    let row = |i: usize| learned[i * learned.len() / kept];
    let pairs = (0..kept).flat_map(|i| (0..i).map(move |j| squared_distance(row(i), row(j))));
    let mut distances: Vec<f64> = pairs.filter(|&distance| distance > 0.0).collect();
    if distances.is_empty() {
        return 1.0;
    }
    let middle = distances.len() / 2;
    distances.select_nth_unstable_by(middle, f64::total_cmp).1.sqrt().clamp(*WIDTHS.start(), *WIDTHS.end())
}
