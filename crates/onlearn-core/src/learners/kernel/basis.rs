//! The Cholesky factor of some points' Gram matrix, grown a point at a time, and coordinates in it.

use super::points::Similarities;
use crate::state::require;
use crate::{Result, StateReader, StateWriter};
use onlearn_math::{Matrix, dot, substitute};

/// The least that is added to the Gram matrix's diagonal, as a share of it. Pivots are taken in the order of the
/// stream, so without it rounding could make the factor singular although no pivot is small.
const JITTER: f64 = 1e-12;

#[derive(Clone, Default)]
pub struct Basis {
    /// The number of each member among the stored points.
    members: Vec<u32>,
    lower: Matrix,
}

/// A block of rows in a basis.
#[derive(Clone, Default)]
pub struct Projection {
    /// For each row, `lead` columns that are the caller's to fill, and then its coordinates.
    pub features: Matrix,
    /// For each row, the squared length of what the coordinates leave out.
    pub residuals: Vec<f64>,
    lead: usize,
    transposed: Matrix,
}

impl Projection {
    pub fn coordinates(&self, at: usize) -> &[f64] {
        &self.features.row(at)[self.lead..]
    }
}

impl Basis {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|&point| point as usize)
    }

    pub fn lower(&self) -> &Matrix {
        &self.lower
    }

    pub fn project(&self, block: &Similarities, lead: usize, out: &mut Projection) {
        let rows = block.own.len();
        out.lead = lead;
        out.features.reshape(rows, lead + self.len());
        // Members ascend, so as many members as points are all of them, in order.
        let direct = rows > 1 && self.len() == block.values.cols();
        for at in 0..rows {
            let (values, (front, gathered)) = (block.values.row(at), out.features.row_mut(at).split_at_mut(lead));
            front.fill(0.0);
            if !direct {
                gathered.iter_mut().zip(self.members()).for_each(|(value, point)| *value = values[point]);
            }
        }
        if rows == 1 {
            let coordinates = &mut out.features.row_mut(0)[lead..];
            for i in 0..self.len() {
                let row = self.lower.row(i);
                coordinates[i] = (coordinates[i] - dot(&row[..i], &coordinates[..i])) / row[i];
            }
        } else {
            let (source, first) = if direct { (&block.values, 0) } else { (&out.features, lead) };
            out.transposed.transpose_from(source, 0..rows, first..first + self.len());
            substitute(self.lower.view(), &mut out.transposed);
            out.features.paste_transposed(lead, &out.transposed);
        }
        out.residuals.clear();
        for at in 0..rows {
            out.residuals.push(block.own[at] - dot(out.coordinates(at), out.coordinates(at)));
        }
    }

    /// Makes a member of `joining.point`. The block's rows from `joining.from` on gain the new coordinate, and the
    /// earlier ones gain a zero.
    pub fn append(&mut self, joining: Joining, block: &Similarities, projection: &mut Projection) {
        let Joining { point, at, from, noise } = joining;
        let (size, rows) = (self.len(), block.own.len());
        let pivot = (projection.residuals[at].max(0.0) + noise.max(JITTER * block.own[at])).sqrt();
        self.members.push(point as u32);
        self.lower.resize(size + 1, size + 1);
        let added = self.lower.row_mut(size);
        added[..size].copy_from_slice(projection.coordinates(at));
        added[size] = pivot;
        projection.features.resize(rows, projection.lead + size + 1);
        for later in from..rows {
            let coordinates = &mut projection.features.row_mut(later)[projection.lead..];
            let coordinate = (block.values[(later, point)] - dot(&coordinates[..size], &added[..size])) / pivot;
            coordinates[size] = coordinate;
            projection.residuals[later] -= coordinate * coordinate;
        }
    }

    pub fn memory(&self) -> usize {
        self.lower.memory()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("basis", &(&self.members, self.lower.triangle()));
    }

    pub fn load(state: &mut StateReader<'_>, points: usize) -> Result<Self> {
        let (members, triangle): (Vec<u32>, Vec<f64>) = state.take("basis")?;
        let lower = Matrix::from_triangle(members.len(), &triangle).unwrap_or_default();
        let valid = lower.rows() == members.len()
            && (0..lower.rows()).all(|i| lower[(i, i)] > 0.0)
            && members.is_sorted_by(|a, b| a < b)
            && members.last().is_none_or(|&last| (last as usize) < points);
        require(valid, "a Cholesky factor is invalid").map(|()| Self { members, lower })
    }
}

/// A row of a block on its way into a basis.
#[derive(Clone, Copy)]
pub struct Joining {
    /// Its number among the stored points.
    pub point: usize,
    /// Its place in the block.
    pub at: usize,
    /// The first row of the block that sees it.
    pub from: usize,
    /// What is added to its entry on the Gram matrix's diagonal.
    pub noise: f64,
}
