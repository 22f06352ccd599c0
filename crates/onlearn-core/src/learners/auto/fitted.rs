//! The Newton members, the rows that they are fitted to, and when that happens.

use super::basis::Metric;
use super::budget::Budget;
use super::mixer::{FITTED, Mixer};
use super::newton::Newton;
use super::search::Search;
use crate::{Batch, Rows, Shape};
use serde::{Deserialize, Serialize};

pub const LINEAR: usize = 0;
pub const PLAIN: usize = 1;
pub const LEARNED: usize = 2;
/// The best member from before the last change of concept, in case the alarm was false.
pub const VETERAN: usize = 3;

/// The rows of the first fit, and of the first that learns a metric.
const FIRST_FIT: usize = 4;
const FIRST_METRIC: usize = 48;
/// The most that stays after the last fit.
const SAMPLE_ROWS: usize = 1024;
const SAMPLE_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    pub members: [Option<Newton>; FITTED.end - FITTED.start],
    /// The rows since the start or the last change of concept. After the last fit, a sample of them, for merging.
    kept: Batch,
    is_finished: bool,
    /// One row in this many is kept. It passes 1 only in a long file that is sorted by class.
    stride: u64,
    offered: u64,
    next_fit: usize,
}

impl Fitted {
    pub fn new() -> Self {
        Self {
            members: Default::default(),
            kept: Batch::default(),
            is_finished: false,
            stride: 1,
            offered: 0,
            next_fit: FIRST_FIT,
        }
    }

    pub fn name(&self, slot: usize) -> String {
        let centres = self.members[slot].as_ref().map_or(0, |member| member.basis.centres());
        let name = match (slot, centres) {
            (_, 0) => "linear least squares".into(),
            (LEARNED, _) => format!("kernel least squares with a learned metric, {centres} centres"),
            _ => format!("kernel least squares, {centres} centres"),
        };
        if slot == VETERAN { format!("{name}, from before the last drift") } else { name }
    }

    pub fn kept(&self) -> Rows<'_> {
        self.kept.rows()
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Ends the fits.
    pub fn finish(&mut self) {
        self.is_finished = true;
        match self.members.iter().any(Option::is_some) {
            true => self.thin(self.kept.len().div_ceil(SAMPLE_ROWS).max(self.kept.memory().div_ceil(SAMPLE_BYTES))),
            false => self.kept = Batch::default(),
        }
    }

    fn thin(&mut self, stride: usize) {
        let all = std::mem::take(&mut self.kept);
        (0..all.len()).step_by(stride.max(1)).for_each(|at| self.kept.push_row(all.rows(), at));
    }

    /// Keeps the one `row`, and fits the members anew if the time has come.
    pub fn offer(&mut self, row: Rows<'_>, shape: &Shape, budget: Budget, sorted: bool, mixer: &mut Mixer) {
        self.offered = self.offered.wrapping_add(1);
        if self.is_finished || !self.offered.is_multiple_of(self.stride) {
            return;
        }
        self.kept.push_row(row, 0);
        let full = budget.is_filled_by(&self.kept);
        if !full && self.kept.len() < self.next_fit {
            return;
        }
        let wanted = self.fit(shape, budget, mixer);
        if full && sorted {
            // The classes still to come must be fitted beside these, so every second row makes way.
            self.thin(2);
            self.stride = self.stride.saturating_mul(2);
        } else if !sorted && (full || !wanted) {
            self.finish();
        }
        self.next_fit = match self.kept.len() {
            rows if sorted => rows + rows.div_ceil(4),
            rows @ ..2048 => (rows + 1).next_power_of_two(),
            rows => 4 * rows,
        };
    }

    /// Returns whether a later fit could give any member.
    fn fit(&mut self, shape: &Shape, budget: Budget, mixer: &mut Mixer) -> bool {
        let (rows, mut fresh) = (self.kept.rows(), [None, None, None]);
        let plan = budget.plan(rows, shape.outputs());
        if plan.has_linear || plan.centres.is_some() {
            let mut search = Search::new(shape, rows, &plan.wanted, budget.seed);
            let last = |slot: usize| self.members[slot].as_ref().map(|member| member.setting).unwrap_or_default();
            fresh[LINEAR] = plan.has_linear.then(|| search.linear(last(LINEAR))).flatten();
            if let Some(count) = plan.centres.filter(|_| search.axes() > 0) {
                let best = mixer.best(FITTED.start + PLAIN..FITTED.start + LEARNED + 1);
                let teacher = best.and_then(|input| self.members[input - FITTED.start].as_ref());
                let centres = search.centres(count, teacher);
                let learned =
                    teacher.filter(|_| rows.len() >= FIRST_METRIC).and_then(|last| search.learned_metric(last));
                for (slot, metric) in
                    [(PLAIN, Metric::Plain), (LEARNED, learned.unwrap_or_else(|| search.even_metric()))]
                {
                    // The kernel that trails gets half of the centres, which is a quarter of the cost.
                    let trails = rows.len() > 2 * count && best != Some(FITTED.start + slot);
                    fresh[slot] = search.kernel(metric, &centres, if trails { count / 2 } else { count }, last(slot));
                }
            }
        }
        for (slot, member) in fresh.into_iter().enumerate() {
            let is_planned = if slot == LINEAR { plan.has_linear } else { plan.centres.is_some() };
            if !is_planned {
                self.members[slot] = None;
                mixer.withdraw(FITTED.start + slot);
            } else if member.is_some() {
                self.members[slot] = member;
                mixer.admit(FITTED.start + slot);
            }
        }
        // The members have changed under their weights.
        mixer.widen_all(0.03);
        plan.has_prospects
    }

    pub fn retire(&mut self, slot: usize, mixer: &mut Mixer) {
        self.members[slot] = None;
        mixer.retire(FITTED.start + slot);
    }

    /// After a change of concept, keeps the best member as the veteran and starts the fits again.
    pub fn restart(&mut self, mixer: &mut Mixer) {
        if let Some(best) = mixer.best(FITTED) {
            self.members.swap(best - FITTED.start, VETERAN);
            mixer.swap(best, FITTED.start + VETERAN);
        }
        (0..VETERAN).for_each(|slot| self.retire(slot, mixer));
        *self = Self { members: std::mem::take(&mut self.members), next_fit: 32, ..Self::new() };
    }

    pub fn memory(&self) -> usize {
        self.kept.memory() + self.members.iter().flatten().map(Newton::memory).sum::<usize>()
    }

    pub fn is_valid(&self, shape: &Shape, features: usize) -> bool {
        let fits = |row: crate::Row<'_>| shape.can_learn(row) && row.weight < 1e9 && row.dimension() <= features + 1;
        self.stride > 0
            && self.kept.validate().is_ok()
            && self.kept.rows().iter().all(fits)
            && self.members.iter().flatten().all(|member| member.is_valid(shape.outputs(), features))
    }
}
