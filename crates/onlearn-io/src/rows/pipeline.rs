//! Parses chunks on several threads, and hands them back in order.
//!
//! A thread reads a chunk under a lock and parses it outside, while the bytes are still in its cache. The thread that
//! wants the rows does the same whenever it would otherwise wait.

use crate::bytes::{Chunk, POLL};
use crate::encoder::{Arrivals, Block};
use crossbeam_channel::{Receiver, Sender, bounded};
use onlearn_core::{Control, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

/// One reader cannot feed more threads than this.
const MOST_THREADS: usize = 8;
const JOBS_PER_THREAD: usize = 4;
/// No chunk is fetched while so many bytes wait to be delivered. Only very long lines come to this.
const MOST_BYTES_AHEAD: usize = 16 << 20;
/// Larger buffers are freed and not reused.
const LARGEST_SPARE: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Job {
    pub chunk: Chunk,
    pub block: Block,
    pub arrivals: Arrivals,
    /// The chunk changes the schema by more than its arrivals, and must be parsed again in its turn.
    pub stale: bool,
    /// That of the features with which it was parsed.
    pub revision: u32,
}

/// Fills a job whose block is clear; false at the end.
pub(crate) type Fetch = Box<dyn FnMut(&mut Job) -> Result<bool> + Send>;
pub(crate) type Parse = Box<dyn Fn(&mut Job) + Send + Sync>;

/// A parsed job, the end, an error or a panic.
type Outcome = std::thread::Result<Result<Option<Job>>>;

struct Shared {
    /// `None` after the end or a failure.
    fetch: Mutex<Option<Fetch>>,
    parse: Parse,
    /// Takes a channel for each chunk's outcome, in the order of the input.
    order: Sender<Receiver<Outcome>>,
    /// A job needs a permit to begin, which bounds how far parsing runs ahead.
    permits: Receiver<()>,
    spare: Mutex<Vec<Job>>,
    bytes_ahead: AtomicUsize,
    /// Set on drop, to stop the workers and to end a wait for a pipe.
    closing: Control,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(PartialEq)]
enum Work {
    Done,
    /// Too much waits to be delivered.
    Postponed,
    NoneLeft,
}

impl Shared {
    /// Fetches and parses one chunk.
    fn work(&self) -> Work {
        let mut source = lock(&self.fetch);
        if self.bytes_ahead.load(Relaxed) > MOST_BYTES_AHEAD {
            return Work::Postponed;
        }
        let Some(mut fetch) = source.take() else { return Work::NoneLeft };
        let mut job = lock(&self.spare).pop().unwrap_or_default();
        job.block.clear();
        job.arrivals.clear();
        job.stale = false;
        let (done, outcome) = bounded(1);
        _ = self.order.send(outcome);
        _ = done.send(catch_unwind(AssertUnwindSafe(move || {
            if !fetch(&mut job)? {
                return Ok(None);
            }
            self.bytes_ahead.fetch_add(job.chunk.size(), Relaxed);
            *source = Some(fetch);
            drop(source);
            (self.parse)(&mut job);
            Ok(Some(job))
        })));
        Work::Done
    }

    fn serve(&self) {
        let mut has_permit = false;
        while (has_permit || self.permits.recv().is_ok()) && self.closing.check().is_ok() {
            has_permit = match self.work() {
                Work::Done => false,
                Work::Postponed => {
                    std::thread::sleep(POLL);
                    true
                }
                Work::NoneLeft => return,
            };
        }
    }
}

pub(crate) struct Pipeline {
    shared: Arc<Shared>,
    order: Receiver<Receiver<Outcome>>,
    permits: Sender<()>,
    window: usize,
    taken: usize,
    workers: Vec<JoinHandle<()>>,
    /// Workers that start once the input proves longer than a chunk.
    unstarted: usize,
    live: bool,
}

impl Pipeline {
    /// `live` says that `fetch` may block until more input arrives, or until `closing` is stopped.
    pub fn new(fetch: Fetch, parse: Parse, threads: usize, live: bool, closing: Control) -> Self {
        let threads = threads.clamp(1, MOST_THREADS);
        let (window, unstarted) = (JOBS_PER_THREAD * threads, if live && threads > 1 { threads } else { threads - 1 });
        let ((announce, order), (grant, permits)) = (bounded(window), bounded(window));
        while grant.try_send(()).is_ok() {}
        let (fetch, spare) = (Mutex::new(Some(fetch)), Mutex::default());
        let shared = Arc::new(Shared { fetch, parse, order: announce, permits, spare, bytes_ahead: 0.into(), closing });
        Self { shared, order, permits: grant, window, taken: 0, workers: Vec::new(), unstarted, live }
    }

    /// The next job in order. It is not to be called again after the end or an error.
    pub fn next(&mut self, control: &Control) -> Result<Option<Job>> {
        for _ in 0..if self.taken > 0 { std::mem::take(&mut self.unstarted) } else { 0 } {
            let (shared, thread) = (Arc::clone(&self.shared), std::thread::Builder::new().name("onlearn-parse".into()));
            // If no thread can be had, this one does the work.
            self.workers.extend(thread.spawn(move || shared.serve()));
        }
        let outcome = self.receive(&self.receive(&self.order, control)?, control)?;
        self.taken += 1;
        // Permits go back half a window at a time, because waking a worker is costly.
        if self.taken.is_multiple_of(self.window / 2) {
            (0..self.window / 2).for_each(|_| _ = self.permits.try_send(()));
        }
        let job = outcome.unwrap_or_else(|payload| resume_unwind(payload))?;
        self.shared.bytes_ahead.fetch_sub(job.as_ref().map_or(0, |job| job.chunk.size()), Relaxed);
        Ok(job)
    }

    /// Waits for a message, and parses meanwhile if it may.
    fn receive<T>(&self, channel: &Receiver<T>, control: &Control) -> Result<T> {
        // Blocked on a pipe, this thread could not deliver the rows that a worker finishes.
        let may_work = !self.live || self.workers.is_empty();
        loop {
            control.check()?;
            let has_permit = may_work && channel.is_empty() && self.shared.permits.try_recv().is_ok();
            let work = has_permit.then(|| self.shared.work());
            if work == Some(Work::Postponed) {
                _ = self.permits.try_send(());
            }
            if work != Some(Work::Done)
                && let Ok(message) = channel.recv_timeout(POLL)
            {
                return Ok(message);
            }
        }
    }

    /// Offers a job's buffers for reuse.
    pub fn recycle(&self, job: Job) {
        let mut spare = lock(&self.shared.spare);
        if spare.len() < self.window && job.chunk.bytes.capacity() <= LARGEST_SPARE {
            spare.push(job);
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.shared.closing.stop_flag().store(true, Relaxed);
        // Closing the channel wakes the workers that wait for a permit.
        self.permits = bounded(0).0;
        self.workers.drain(..).for_each(|worker| _ = worker.join());
    }
}
