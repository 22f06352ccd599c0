//! Taking in a portfolio that learned from other rows.
//!
//! Streaming members average their weights. Newton members on different bases cannot, so ours learns what theirs
//! predicts for the sample of rows that it kept, as firmly as all of its rows would have taught it.

use super::Portfolio;
use crate::learners::auto::basis::Work;
use crate::learners::auto::mixer::FITTED;
use crate::learners::auto::newton::margin;
use crate::{Alignment, cannot_merge};
use crate::{Result, Task};

/// What a row that is classified with a margin counts for, beside one that is not.
const EASY_ROW: f64 = 0.05;

impl Portfolio {
    pub(super) fn take_in(&mut self, theirs: &Self, base: Option<&Self>, outer: &Alignment) -> Result<()> {
        if self.kernels != theirs.kernels {
            return Err(cannot_merge("their algorithms differ"));
        }
        self.tabular
            .iter_mut()
            .zip(&theirs.tabular)
            .for_each(|(ours, theirs)| ours.has_negative |= theirs.has_negative);
        let (kept, task) = (theirs.fitted.kept(), self.setup.shape.task);
        let shared = base.map_or(0, |base| base.record.labels.rows()).min(theirs.record.labels.rows());
        let indices = theirs.slots.indices().iter().map(|&index| outer.index(index as usize) as u32);
        let indices: Vec<u32> = [0].into_iter().chain(indices).collect();
        let as_input = Alignment { indices, classes: outer.classes.clone(), ..Alignment::default() };
        let holds_all = kept.len() as u64 == theirs.record.labels.rows();
        // Our bases should also cover their rows, if we are still choosing them.
        if holds_all || !self.fitted.is_finished() {
            let rows = as_input.rows(kept.slice(if holds_all { shared as usize } else { 0 }..kept.len()), task);
            self.learn_rows(rows.rows(), false, &mut vec![0.0; rows.len() * self.setup.shape.outputs()])?;
        }
        let tasks = [task, theirs.setup.shape.task, base.map_or(task, |base| base.setup.shape.task)];
        let inputs =
            Alignment { indices: outer.indices.clone(), classes: outer.classes.clone(), ..Alignment::default() };
        self.streaming.merge_tabular(&theirs.streaming, base.map(|base| &base.streaming), tasks, &inputs)?;
        if holds_all {
            return Ok(());
        }

        let indices = &as_input.indices[1..];
        self.admit(indices)?;
        let numbers = [0].into_iter().chain(indices.iter().map(|&index| self.slots.number(index))).collect();
        let alignment = Alignment { indices: numbers, ..as_input };
        self.streaming.merge(&theirs.streaming, base.map(|base| &base.streaming), &alignment)?;
        self.imitate(theirs, (theirs.record.labels.rows() - shared) as f64, &alignment);
        self.record
            .labels
            .merge(&theirs.record.labels, base.map(|base| &base.record.labels), |class| outer.class(class));
        Ok(())
    }

    fn imitate(&mut self, theirs: &Self, rows: f64, alignment: &Alignment) {
        self.fitted.finish();
        let (kept, tasks) = (theirs.fitted.kept(), [theirs.setup.shape.task, self.setup.shape.task]);
        let (sample, mut work) = (alignment.rows(kept, self.setup.shape.task), Work::default());
        let mut taught = vec![0.0; theirs.setup.shape.outputs()];
        let (mut wanted, mut scores) = (vec![0.0; self.setup.shape.outputs()], vec![0.0; self.setup.shape.outputs()]);
        let best = theirs.mixer.best(FITTED).and_then(|input| theirs.fitted.members[input - FITTED.start].as_ref());
        let Some(teacher) = best else { return };
        for at in 0..kept.len() {
            teacher.score(kept, at, &mut work, &mut taught);
            alignment.outputs(&taught, tasks, -1.0, &mut wanted);
            let is_easy = tasks[0] != Task::Regression && margin(tasks[0], &taught, kept.targets()[at]) >= 1.0;
            let weight = rows / kept.len() as f64 * kept.weights()[at] * if is_easy { EASY_ROW } else { 1.0 };
            for member in self.fitted.members.iter_mut().flatten() {
                member.score(sample.rows(), at, &mut work, &mut scores);
                let factor = member.target.factor;
                member.step(&mut work, weight, |output| (wanted[output] - scores[output]) * factor);
            }
        }
    }
}
