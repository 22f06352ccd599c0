//! Streaming standardisation that keeps sparse rows sparse. `docs/internals/numerics.md` gives the formula.

use super::column_scales::{ColumnScale, ColumnScales, Mapping, UNCENTRED};
use super::moments::CLIP;
use super::stage::RowMap;
use super::stage::{each_cell, same_kind};
use crate::Affine;
use crate::Alignment;
use crate::base::sampling::is_sampled;
use crate::data::affine::clipped;
use crate::options::{HASH_BITS, SCALE_NONE, SHUFFLE};
use crate::state::require;
use crate::{Batch, MemoryLimit, Preview, Result, Rows, StateReader, StateWriter, Status, Task, Weights};
use std::collections::BTreeMap;

/// The clipped values after which a column is said to have left its fixed scale, if they are over half of its values.
const DRIFTED: u32 = 2000;
/// The clipped values that call for a longer preview, if they are over an eighth of a column's values.
const OUTGROWN: u32 = 64;
/// The first targets may be nearly equal, and the next then looks like hundreds of deviations.
const FEW_TARGETS: u64 = 8;
const FEW_TARGETS_CLIP: f64 = 3.0;
/// Past so many rows, [`Policy::Numbers`] follows half as many each time that they double, down to one in 32.
const ALL_FOLLOWED: u64 = 1 << 15;
const MOST_SAMPLE_BITS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The scale follows all the rows so far, and values are clipped.
    Moving,
    /// The same for a classifier that takes a row's features in any order. Tokens get no scale, so each becomes 1, and
    /// the scale of a long stream follows a sample of its rows.
    Numbers,
    /// The scale is that of the early rows, and values are clipped.
    Fixed,
    /// The scale is that of the early rows, and only gross outliers are touched.
    Affine,
}

#[derive(Clone, Debug)]
pub struct Standard {
    policy: Policy,
    max_memory: MemoryLimit,
    rows: u64,
    columns: ColumnScales,
    target: Option<ColumnScale>,
    has_drifted: bool,
    /// Under [`Policy::Numbers`], the rows that it might have followed.
    offered: u64,
    numbers: Batch,
}

impl Standard {
    pub fn new(policy: Policy, task: Task, max_memory: MemoryLimit) -> Self {
        let target = (task == Task::Regression).then_some(ColumnScale::UNSEEN);
        let (columns, offered, numbers) = Default::default();
        Self { policy, max_memory, rows: 0, columns, target, has_drifted: false, offered, numbers }
    }

    /// The scale of a feature.
    pub fn scale(&self, index: u32) -> Affine {
        self.columns.get(index).scale
    }

    /// One past the highest feature that has a scale.
    pub fn dimension(&self) -> usize {
        self.columns.iter().last().map_or(0, |(index, _)| index as usize + 1)
    }

    /// Readies the scales of a row that is about to be mapped.
    #[inline]
    pub fn prefetch(&self, indices: &[u32]) {
        self.columns.prefetch(indices);
    }

    pub fn memory(&self) -> usize {
        self.columns.memory()
    }

    #[inline]
    fn check_memory(&self) -> Result<()> {
        self.max_memory.check(
            self.memory() as f64,
            "standardising",
            format_args!("use {SCALE_NONE} or fewer features ({HASH_BITS})"),
        )
    }

    /// Adds a row to the moments so many times, and refits the columns that are due, or all of its columns.
    fn follow(&mut self, rows: Rows<'_>, at: usize, times: u8, refit_all: bool) {
        self.rows = self.rows.saturating_add(times.into());
        self.columns.follow(rows, at, times, self.rows, refit_all);
        if let Some(target) = &mut self.target
            && (target.add(rows.targets()[at], times) || refit_all)
        {
            target.scale = target.moments.centred(self.rows as f64);
        }
    }

    /// Takes note of all but the tokens of a row, which stands for so many.
    pub fn observe_numbers(&mut self, rows: Rows<'_>, at: usize, times: u8) -> Result<()> {
        if !rows.has_columns() {
            return self.observe_all(rows, at, times);
        }
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.clear();
        numbers.push_numbers_of(rows, at);
        let observed = self.observe_all(numbers.rows(), 0, times);
        self.numbers = numbers;
        observed
    }

    fn observe_all(&mut self, rows: Rows<'_>, at: usize, times: u8) -> Result<()> {
        if let Some(target) = self.target.as_mut().filter(|target| target.visits > 0) {
            target.guard.observe(target.scale.apply(rows.targets()[at]));
        }
        match self.policy {
            Policy::Moving | Policy::Numbers => self.follow(rows, at, times, false),
            Policy::Fixed | Policy::Affine => self.hold(rows, at),
        }
        self.check_memory()
    }

    /// As [`RowMap::map`] under a moving scale, from and to a row in any order, which may get zeros. Only its first
    /// `scaled` features may have a scale.
    #[inline]
    pub fn map_in_any_order(&self, rows: Rows<'_>, at: usize, scaled: usize, out: &mut Batch) {
        let (row, centred, start) = (rows.row(at), self.columns.centred(), out.indices.len());
        if scaled + centred.len() > 0 {
            // Each centred column is written as if it were 0, and then written over. A merge would guess wrong often.
            out.indices.extend_from_slice(centred);
            out.values.extend_from_slice(self.columns.zeros());
            out.indices.resize(start + centred.len() + scaled, 0);
            out.values.resize(start + centred.len() + scaled, 0.0);
            let (indices, values) = (&mut out.indices[start..], &mut out.values[start..]);
            let kept = self.place_scaled(&row.indices[..scaled], row.values, indices, values);
            for index in rows.missing(at) {
                values.get_mut(self.columns.mapping(index).position).into_iter().for_each(|value| *value = 0.0);
            }
            out.indices.truncate(start + kept);
            out.values.truncate(start + kept);
        }
        out.indices.extend_from_slice(&row.indices[scaled..]);
        out.values.extend(row.values[scaled..].iter().map(|&value| 1f64.copysign(value)));
    }

    /// Puts each centred feature at its position, and the others after those. Returns how many there then are.
    #[inline(never)]
    fn place_scaled(&self, indices: &[u32], values: &[f64], placed: &mut [u32], scaled: &mut [f64]) -> usize {
        let (mut kept, scaled) = (self.columns.centred().len(), &mut scaled[..placed.len()]);
        for (&index, &value) in indices.iter().zip(values) {
            let Mapping { scale, position } = self.columns.mapping(index);
            let (at, standardised) = (position.min(kept), clipped(scale.apply(value), CLIP));
            (placed[at], scaled[at]) = (index, if scale.factor > 0.0 { standardised } else { 1f64.copysign(value) });
            kept += usize::from(position == UNCENTRED);
        }
        kept
    }

    /// Notes a row without moving any scale. A late feature takes its unit from its first value.
    fn hold(&mut self, rows: Rows<'_>, at: usize) {
        for (index, value) in rows.row(at).entries() {
            self.columns.change(index as u32, |column| {
                if column.visits == 0 {
                    column.scale = Affine::new(0.0, value.abs());
                }
                column.visits = column.visits.saturating_add(1);
                let standardised = column.scale.apply(value);
                if self.policy == Policy::Affine {
                    column.guard.observe(standardised);
                } else if standardised.abs() > CLIP {
                    column.clipped = column.clipped.saturating_add(1);
                    self.has_drifted |= column.clipped >= DRIFTED && u64::from(column.clipped) > column.visits / 2;
                }
            });
        }
    }
}

impl RowMap for Standard {
    #[inline]
    fn map(&self, rows: Rows<'_>, at: usize, out: &mut Batch) {
        if self.policy == Policy::Numbers {
            return self.map_in_any_order(rows, at, rows.row(at).count_below(self.columns.end()), out);
        }
        let (start, most) = (out.indices.len(), rows.row(at).indices.len() + self.columns.centred().len());
        out.indices.resize(start + most, 0);
        out.values.resize(start + most, 0.0);
        let (indices, values, mut kept) = (&mut out.indices[start..], &mut out.values[start..], 0);
        let (columns, is_affine, mut has_zeros) = (&self.columns, self.policy == Policy::Affine, false);
        each_cell(
            rows,
            at,
            self.columns.centred(),
            #[inline(always)]
            |index, value| {
                let scale = columns.mapping(index).scale;
                let scaled = match is_affine {
                    true => columns.guard(index).apply(scale.apply(value)),
                    false => scale.apply(value).clamp(-CLIP, CLIP),
                };
                // A wrong guess here would wait for the scale, which is often not in the cache.
                let standardised = std::hint::select_unpredictable(scale.factor > 0.0, scaled, 1f64.copysign(value));
                (indices[kept], values[kept]) = (index, standardised);
                // So would the next cell, if its place depended on this value.
                (kept, has_zeros) = (kept + 1, has_zeros | (standardised == 0.0));
            },
        );
        if has_zeros {
            for at in 0..std::mem::take(&mut kept) {
                (indices[kept], values[kept]) = (indices[at], values[at]);
                kept += usize::from(values[at] != 0.0);
            }
        }
        out.indices.truncate(start + kept);
        out.values.truncate(start + kept);
    }

    fn target_scale(&self) -> Option<Affine> {
        self.target.as_ref().map(|target| target.scale)
    }

    fn map_target(&self, value: f64) -> f64 {
        match &self.target {
            // The first target of a moving scale becomes its centre.
            Some(target) if !value.is_nan() && target.visits == 0 => 0.0,
            Some(target) if !value.is_nan() && self.policy == Policy::Moving && target.visits < FEW_TARGETS => {
                target.scale.apply(value).clamp(-FEW_TARGETS_CLIP, FEW_TARGETS_CLIP)
            }
            Some(target) if !value.is_nan() => target.guard.apply(target.scale.apply(value)),
            _ => value,
        }
    }

    fn observe(&mut self, rows: Rows<'_>, at: usize) -> Result<()> {
        if self.policy != Policy::Numbers {
            return self.observe_all(rows, at, 1);
        }
        self.offered = self.offered.wrapping_add(1);
        let bits = (self.offered / ALL_FOLLOWED).checked_ilog2().map_or(0, |log| MOST_SAMPLE_BITS.min(log + 1));
        if is_sampled(self.offered, bits) { self.observe_numbers(rows, at, 1 << bits) } else { Ok(()) }
    }

    fn preview(&mut self, early: Rows<'_>) -> Result<()> {
        if matches!(self.policy, Policy::Fixed | Policy::Affine) {
            (0..early.len()).for_each(|at| self.follow(early, at, 1, true));
        }
        self.check_memory()
    }

    /// Our scales stay as they are. A column that only they have seen was zero in our rows, so it is not centred.
    fn align(&mut self, theirs: &dyn RowMap, outer: &Alignment) -> Result<Alignment> {
        let theirs = same_kind::<Self>(theirs)?;
        let uncentred = |scale: Affine| Affine { offset: 0.0, ..scale };
        let mut features: BTreeMap<_, _> =
            self.columns.iter().map(|(index, ours)| (index, [uncentred(ours.scale), ours.scale])).collect();
        for (index, column) in theirs.columns.iter().filter(|(_, column)| column.visits > 0) {
            let index = outer.index(index as usize) as u32;
            if self.columns.get(index).visits == 0 {
                self.columns.set(index, ColumnScale { scale: uncentred(column.scale), centred: false, ..column });
            }
            features.insert(index, [column.scale, self.scale(index)]);
        }
        self.check_memory()?;
        if self.rows == 0 {
            (self.rows, self.target) = (theirs.rows, theirs.target);
        }
        Ok(outer.rescaled(features, [theirs.target_scale(), self.target_scale()]))
    }

    fn weights(&self, inner: Weights) -> Option<Weights> {
        Some(inner.unscaled(|index| self.scale(index), self.target_scale().unwrap_or(Affine::IDENTITY)))
    }

    fn report(&self, status: &mut Status) {
        status.memory += self.memory();
        if matches!(self.policy, Policy::Fixed | Policy::Affine) {
            let is_outgrown =
                |column: ColumnScale| column.clipped >= OUTGROWN && u64::from(column.clipped) > column.visits / 8;
            let is_early = self.rows <= super::MOST_PREVIEWED as u64 * 2;
            let has_outgrown = is_early && self.columns.iter().any(|(_, column)| is_outgrown(column));
            status.preview = if has_outgrown { Preview::Outgrown } else { Preview::Needed };
        }
        if self.has_drifted {
            let notice = format!(
                "a feature has left the range of the early rows that fixed its scale, so its values are \
                clipped; if the rows are sorted, use {SHUFFLE}"
            );
            status.notices.push(notice);
        }
    }

    /// Only the columns that were seen are written, since hashed features leave most unseen.
    fn save(&self, out: &mut StateWriter) {
        let seen: Vec<(u32, ColumnScale)> = self.columns.iter().collect();
        out.put_compact("scales", &(self.rows, seen, self.target, self.has_drifted));
        out.put("offered", &self.offered);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let (rows, seen, target, has_drifted): (u64, Vec<(u32, ColumnScale)>, Option<ColumnScale>, bool) =
            state.take("scales")?;
        let dimension = seen.last().map_or(0, |&(index, _)| index as usize + 1);
        let valid = seen.is_sorted_by(|a, b| a.0 < b.0)
            && dimension <= crate::limits::MAX_FEATURE_INDEX as usize + 1
            && seen.iter().map(|(_, column)| column).chain(&target).all(ColumnScale::is_valid)
            && target.is_some() == self.target.is_some();
        require(valid, "the scale is out of range")?;
        seen.iter().for_each(|&(index, column)| self.columns.set(index, column));
        self.columns.list_centred(seen.iter().filter(|(_, column)| column.centred).map(|&(index, _)| index).collect());
        self.offered = state.take("offered")?;
        (self.rows, self.target, self.has_drifted) = (rows, target, has_drifted);
        self.check_memory()
    }
}
