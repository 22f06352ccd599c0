//! Parses chunks on several threads, and hands them back in order.
//!
//! A thread reads a chunk under a lock and parses it outside, while the bytes are still in its cache. The thread that
//! wants the rows does the same whenever it would otherwise wait.

use crate::bytes::{Chunk, POLL};
use crate::encoder::Block;
use onlearn_core::{Control, Error, Result};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

/// One reader cannot feed more threads than this.
const MOST_THREADS: usize = 8;
const JOBS_PER_THREAD: usize = 4;

#[derive(Default)]
pub(crate) struct Job {
    pub chunk: Chunk,
    pub block: Block,
    /// The chunk holds something new to the schema, and must be parsed again in its turn.
    pub stale: bool,
}

/// Fills a job whose block is clear; false at the end.
pub(crate) type Fetch = Box<dyn FnMut(&mut Job) -> Result<bool> + Send>;
pub(crate) type Parse = Box<dyn Fn(&mut Job) + Send + Sync>;

enum Outcome {
    Parsed(Box<Job>),
    End,
    Failed(Error),
    Panicked(Box<dyn std::any::Any + Send>),
}

struct Source {
    fetch: Fetch,
    fetched: u64,
    ended: bool,
}

#[derive(Default)]
struct Queue {
    /// The outcomes from number `taken` on, as they come in.
    outcomes: VecDeque<Option<Outcome>>,
    taken: u64,
    /// Jobs begun and not yet taken.
    open: usize,
    /// Nothing more is to be fetched.
    closed: bool,
    spare: Vec<Job>,
    idle_workers: usize,
    consumer_waits: bool,
}

struct Shared {
    source: Mutex<Source>,
    parse: Parse,
    queue: Mutex<Queue>,
    window: usize,
    room: Condvar,
    arrival: Condvar,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// Fetches and parses one chunk, with `queue` unlocked meanwhile.
    fn work<'a>(&'a self, mut queue: MutexGuard<'a, Queue>) -> MutexGuard<'a, Queue> {
        queue.open += 1;
        let mut job = Box::new(queue.spare.pop().unwrap_or_default());
        drop(queue);
        job.block.clear();
        job.stale = false;
        let mut source = lock(&self.source);
        let number = source.fetched;
        source.fetched += 1;
        let attempt = catch_unwind(AssertUnwindSafe(move || {
            let ended = std::mem::replace(&mut source.ended, true);
            match if ended { Ok(false) } else { (source.fetch)(&mut job) } {
                Ok(true) => {
                    source.ended = false;
                    drop(source);
                    (self.parse)(&mut job);
                    Outcome::Parsed(job)
                }
                Ok(false) => Outcome::End,
                Err(error) => Outcome::Failed(error),
            }
        }));
        let outcome = attempt.unwrap_or_else(Outcome::Panicked);
        let mut queue = lock(&self.queue);
        queue.closed |= !matches!(outcome, Outcome::Parsed(_));
        let place = (number - queue.taken) as usize;
        if queue.outcomes.len() <= place {
            queue.outcomes.resize_with(place + 1, || None);
        }
        queue.outcomes[place] = Some(outcome);
        if place == 0 && queue.consumer_waits {
            self.arrival.notify_one();
        }
        queue
    }

    fn serve(&self) {
        let mut queue = lock(&self.queue);
        while !queue.closed {
            if queue.open < self.window {
                queue = self.work(queue);
            } else {
                queue.idle_workers += 1;
                queue = self.room.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.idle_workers -= 1;
            }
        }
    }
}

pub(crate) struct Pipeline {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
    /// Workers that start once the input proves longer than a chunk.
    unstarted: usize,
    live: bool,
    /// Set on drop, to end a wait for a pipe.
    closing: Control,
}

impl Pipeline {
    /// `live` says that `fetch` may block until more input arrives, or until `closing` is stopped.
    pub fn new(fetch: Fetch, parse: Parse, threads: usize, live: bool, closing: Control) -> Self {
        let threads = threads.clamp(1, MOST_THREADS);
        let shared = Shared {
            source: Mutex::new(Source { fetch, fetched: 0, ended: false }),
            parse,
            queue: Mutex::default(),
            window: JOBS_PER_THREAD * threads,
            room: Condvar::new(),
            arrival: Condvar::new(),
        };
        let unstarted = if live && threads > 1 { threads } else { threads - 1 };
        Self { shared: Arc::new(shared), workers: Vec::new(), unstarted, live, closing }
    }

    /// The next job in order. It is not to be called again after the end or an error.
    pub fn next(&mut self, control: &Control) -> Result<Option<Job>> {
        let shared = &self.shared;
        let mut queue = lock(&shared.queue);
        if queue.taken > 0 {
            for _ in 0..std::mem::take(&mut self.unstarted) {
                let shared = Arc::clone(shared);
                // If no thread can be had, this one does the work.
                self.workers
                    .extend(std::thread::Builder::new().name("onlearn-parse".into()).spawn(move || shared.serve()));
            }
        }
        let outcome = loop {
            control.check()?;
            if let Some(outcome) = queue.outcomes.front_mut().and_then(Option::take) {
                break outcome;
            }
            // Blocked on a pipe, this thread could not deliver the rows that a worker finishes.
            let may_work = !self.live || self.workers.is_empty();
            if may_work && !queue.closed && queue.open < shared.window {
                queue = shared.work(queue);
            } else {
                queue.consumer_waits = true;
                queue = shared.arrival.wait_timeout(queue, POLL).unwrap_or_else(PoisonError::into_inner).0;
                queue.consumer_waits = false;
            }
        };
        queue.outcomes.pop_front();
        queue.taken += 1;
        queue.open -= 1;
        if queue.idle_workers > 0 && 2 * queue.open <= shared.window {
            shared.room.notify_all();
        }
        drop(queue);
        match outcome {
            Outcome::Parsed(job) => Ok(Some(*job)),
            Outcome::End => Ok(None),
            Outcome::Failed(error) => Err(error),
            Outcome::Panicked(payload) => resume_unwind(payload),
        }
    }

    /// Offers a job's buffers for reuse.
    pub fn recycle(&self, job: Job) {
        let mut queue = lock(&self.shared.queue);
        if queue.spare.len() < self.shared.window {
            queue.spare.push(job);
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.closing.stop_flag().store(true, std::sync::atomic::Ordering::Relaxed);
        lock(&self.shared.queue).closed = true;
        self.shared.room.notify_all();
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}
