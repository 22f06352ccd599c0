//! The Newton members, the rows that they are fitted to, and when that happens.

use super::basis::Work;
use super::budget::Budget;
use super::mixer::{FITTED, Mixer};
use super::newton::Newton;
use super::refit::{Fits, LEARNED, PLAIN, Refit};
use crate::base::job::Job;
use crate::{Batch, Rows, Shape};
use serde::{Deserialize, Serialize};

/// The best member from before the last change of concept, in case the alarm was false.
pub const VETERAN: usize = 3;

/// The rows of the first fit.
const FIRST_FIT: usize = 4;
/// More would be a pause.
const CAUGHT_UP_ROWS: usize = 16;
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
    /// Whether a fit is spread over the rows that follow it.
    #[serde(default)]
    is_paced: bool,
    #[serde(default)]
    job: Option<Job<Refit>>,
}

impl Fitted {
    pub fn new(is_paced: bool) -> Self {
        Self {
            members: Default::default(),
            kept: Batch::default(),
            is_finished: false,
            stride: 1,
            offered: 0,
            next_fit: FIRST_FIT,
            is_paced,
            job: None,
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
        (self.is_finished, self.job) = (true, None);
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
        let is_full = |kept: &Batch| budget.is_filled_by(kept);
        if !self.is_finished && self.offered.is_multiple_of(self.stride) && !(self.job.is_some() && is_full(&self.kept))
        {
            self.kept.push_row(row, 0);
            if self.job.is_none() && (is_full(&self.kept) || self.kept.len() >= self.next_fit) {
                self.job = Some(Job::new(self.refit(shape, budget, mixer)));
            }
        }
        let Some(job) = &mut self.job else { return };
        let Some(fits) =
            (if self.is_paced { job.advance() } else { Some(crate::base::job::Work::run_at_once(job.work())) })
        else {
            return;
        };
        let (fitted_rows, full, wanted) = (job.work().rows.len(), is_full(&job.work().rows), fits.has_prospects);
        self.job = None;
        self.adopt(fits, mixer);
        self.catch_up(shape, fitted_rows);
        if full && sorted {
            // The classes still to come must be fitted beside these, so every second row makes way.
            self.thin(2);
            self.stride = self.stride.saturating_mul(2);
        } else if !sorted && (full || !wanted) {
            self.finish();
        }
        self.next_fit = match fitted_rows.min(self.kept.len()) {
            rows if sorted => rows + rows.div_ceil(4),
            rows @ ..2048 => (rows + 1).next_power_of_two(),
            rows => 4 * rows,
        };
    }

    fn refit(&self, shape: &Shape, budget: Budget, mixer: &Mixer) -> Refit {
        let settings =
            std::array::from_fn(|slot| self.members[slot].as_ref().map(|member| member.setting).unwrap_or_default());
        let best = mixer.best(FITTED.start + PLAIN..FITTED.start + LEARNED + 1).map(|input| input - FITTED.start);
        let teacher = best.and_then(|slot| self.members[slot].as_ref()).map(Newton::snapshot);
        Refit { shape: shape.clone(), rows: self.kept.clone(), budget, settings, best, teacher }
    }

    /// Teaches new members the last few of the rows that came while they were being fitted.
    fn catch_up(&mut self, shape: &Shape, fitted_rows: usize) {
        let (rows, mut work, mut scores) = (self.kept.rows(), Work::default(), vec![0.0; shape.outputs()]);
        for member in self.members[..VETERAN].iter_mut().flatten() {
            for at in fitted_rows.max(rows.len().saturating_sub(CAUGHT_UP_ROWS))..rows.len() {
                member.score(rows, at, &mut work, &mut scores);
                member.learn(shape.task, rows.row(at), &mut work, &scores);
            }
        }
    }

    pub fn add_class(&mut self, was_binary: bool) {
        self.members.iter_mut().flatten().for_each(|member| member.add_class(was_binary));
        self.job = None;
    }

    /// Starts the fits again, and keeps the members until then.
    pub fn reopen(&mut self, first_fit: usize) {
        *self = Self { members: std::mem::take(&mut self.members), next_fit: first_fit, ..Self::new(self.is_paced) };
    }

    fn adopt(&mut self, fits: Fits, mixer: &mut Mixer) {
        for (slot, (member, is_planned)) in fits.members.into_iter().zip(fits.are_planned).enumerate() {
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
        self.reopen(32);
    }

    pub fn memory(&self) -> usize {
        self.kept.memory() + self.members.iter().flatten().map(Newton::memory).sum::<usize>()
    }

    pub fn is_valid(&self, shape: &Shape, features: usize) -> bool {
        let fits = |row: crate::Row<'_>| shape.can_learn(row) && row.weight < 1e9 && row.dimension() <= features + 1;
        let are_kept = |rows: &Batch| rows.validate().is_ok() && rows.rows().iter().all(fits);
        let can_run = |refit: &Refit| {
            refit.shape == *shape
                && !refit.rows.is_empty()
                && are_kept(&refit.rows)
                && refit.settings.iter().all(|setting| setting.is_valid())
                && refit.teacher.as_ref().is_none_or(|teacher| teacher.can_score(shape.outputs(), features))
        };
        self.stride > 0
            && are_kept(&self.kept)
            && self.job.as_ref().is_none_or(|job| can_run(job.work()))
            && self.members.iter().flatten().all(|member| member.is_valid(shape.outputs(), features))
    }
}
