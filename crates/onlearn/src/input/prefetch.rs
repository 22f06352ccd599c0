//! Converting a large matrix on a second thread. Fetching it from memory takes half as long as a linear learner does.

use super::features::{Features, Layout};
use onlearn_core::{Batch, Result};
use onlearn_io::Schema;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, Scope};

/// Fewer runs do not repay a thread.
const FEWEST_RUNS: usize = 32;
const BATCHES_IN_FLIGHT: usize = 16;

/// The runs after the first, in order. The thread ends when this is dropped.
pub(crate) struct Prefetcher {
    converted: Receiver<Result<Batch>>,
    /// Batches go back half of them at a time, because waking the thread is costly.
    spent: Vec<Batch>,
    refill: Sender<Vec<Batch>>,
}

impl Prefetcher {
    /// `None` where it is not worth a thread, or none can be had.
    pub fn start<'a>(scope: &'a Scope<'a, '_>, features: Features<'a>, schema: &Schema) -> Option<Self> {
        let (Layout::Matrix(matrix), true) = (features.layout, features.runs().len() >= FEWEST_RUNS) else {
            return None;
        };
        let ((refill, empty), (done, converted), schema) = (channel::<Vec<Batch>>(), channel(), schema.clone());
        refill.send(vec![Batch::default(); BATCHES_IN_FLIGHT]).ok()?;
        let convert = move || {
            features.runs().skip(1).zip(empty.into_iter().flatten()).try_for_each(|(run, mut batch)| {
                batch.clear();
                done.send(matrix.append(run, &schema, &mut batch).map(|()| batch)).ok()
            })
        };
        Builder::new().spawn_scoped(scope, convert).ok().map(|_| Self { converted, spent: Vec::new(), refill })
    }

    /// Replaces `batch` with the next run.
    pub fn next(&mut self, batch: &mut Batch) -> Result<()> {
        let next = self.converted.recv().expect("there is a run for each call")?;
        self.spent.push(std::mem::replace(batch, next));
        if self.spent.len() == BATCHES_IN_FLIGHT / 2 {
            let _after_the_last_run = self.refill.send(std::mem::take(&mut self.spent));
        }
        Ok(())
    }
}
