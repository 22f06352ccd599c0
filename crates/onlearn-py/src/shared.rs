//! A readers-writer lock for values that Python's threads share.
//!
//! The standard one will not do: its waiters hold the GIL or miss Ctrl-C, a signal handler that comes back to it hangs,
//! and after a fork it may be held by threads that no longer exist.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread, ThreadId};
use std::time::Duration;

/// How often a thread that waits looks for Ctrl-C.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How many forks lie between this process and the one that loaded the module.
static FORKS: AtomicU64 = AtomicU64::new(0);
/// The one thread that came through the last fork.
static SURVIVOR: Mutex<Option<ThreadId>> = Mutex::new(None);

pub fn note_fork() {
    *locked(&SURVIVOR) = Some(thread::current().id());
    FORKS.fetch_add(1, Relaxed);
}

pub fn forks() -> u64 {
    FORKS.load(Relaxed)
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Shared<T> {
    value: UnsafeCell<std::mem::ManuallyDrop<T>>,
    /// Locked only by a thread that holds the GIL, and so never during a fork.
    queue: Mutex<Queue>,
    /// How many [`Guard`]s there are.
    guards: AtomicU64,
}

// SAFETY: the queue admits one writer or any number of readers, as `RwLock` does under the same bounds.
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

struct Queue {
    /// In order of arrival. The first is in, and so is every reader that has only readers before it.
    waiters: Vec<Waiter>,
    forks: u64,
    /// A writer was in when its thread vanished.
    is_poisoned: bool,
}

struct Waiter {
    thread: Thread,
    writes: bool,
}

/// A place in the queue, which is given up when this is dropped.
struct Guard<'a> {
    queue: &'a Mutex<Queue>,
    count: &'a AtomicU64,
    thread: ThreadId,
}

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        let queue = Queue { waiters: Vec::new(), forks: forks(), is_poisoned: false };
        Self {
            value: UnsafeCell::new(std::mem::ManuallyDrop::new(value)),
            queue: Mutex::new(queue),
            guards: AtomicU64::new(0),
        }
    }

    #[inline]
    pub fn read<R>(&self, py: Python<'_>, work: impl FnOnce(&T) -> PyResult<R>) -> PyResult<R> {
        let _guard = self.enter(py, false)?;
        // SAFETY: no writer is admitted until the guard is dropped, and the reference cannot outlive `work`.
        work(unsafe { &*self.value.get() })
    }

    #[inline]
    pub fn write<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        let _guard = self.enter(py, true)?;
        // SAFETY: nobody else is admitted until the guard is dropped, and the reference cannot outlive `work`.
        work(unsafe { &mut *self.value.get() })
    }

    /// Does `work` if nobody is in or waiting, at the cost of one load.
    ///
    /// # Safety
    /// `work` must neither release the GIL nor run Python code, so that nobody can come meanwhile.
    #[inline]
    pub unsafe fn if_idle<R>(&self, _py: Python<'_>, work: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        // SAFETY: guards are made only under the GIL, which this thread keeps. Those that a fork cut off are never counted out.
        if self.guards.load(Relaxed) == 0 { work(unsafe { &mut *self.value.get() }) } else { None }
    }

    fn enter(&self, py: Python<'_>, writes: bool) -> PyResult<Guard<'_>> {
        let thread = thread::current();
        let id = thread.id();
        let mut queue = locked(&self.queue);
        queue.catch_up_with_forks();
        if queue.is_poisoned {
            return Err(PyRuntimeError::new_err(
                "the process was forked while another thread was changing this object",
            ));
        }
        if queue.waiters.iter().any(|waiter| waiter.thread.id() == id) {
            return Err(PyRuntimeError::new_err("this object is in use by the call that was interrupted"));
        }
        queue.waiters.push(Waiter { thread, writes });
        let mut is_in = queue.admits(id);
        drop(queue);
        self.guards.fetch_add(1, Relaxed);
        let guard = Guard { queue: &self.queue, count: &self.guards, thread: id };
        while !is_in {
            py.detach(|| thread::park_timeout(POLL_INTERVAL));
            py.check_signals()?;
            is_in = locked(&self.queue).admits(id);
        }
        Ok(guard)
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        let mut queue = locked(&self.queue);
        queue.catch_up_with_forks();
        // A poisoned value may hold pointers that were being replaced.
        if !queue.is_poisoned {
            // SAFETY: this is the only place that drops it.
            unsafe { std::mem::ManuallyDrop::drop(self.value.get_mut()) }
        }
    }
}

impl Queue {
    fn admits(&self, thread: ThreadId) -> bool {
        let readers = self.waiters.iter().take_while(|waiter| !waiter.writes).count();
        self.waiters.iter().take(readers.max(1)).any(|waiter| waiter.thread.id() == thread)
    }

    #[inline]
    fn catch_up_with_forks(&mut self) {
        if self.forks != forks() {
            let survivor = *locked(&SURVIVOR);
            let survives = |waiter: &Waiter| Some(waiter.thread.id()) == survivor;
            self.is_poisoned |= self.waiters.first().is_some_and(|first| first.writes && !survives(first));
            self.waiters.retain(survives);
            self.forks = forks();
        }
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
        let mut queue = locked(self.queue);
        queue.waiters.retain(|waiter| waiter.thread.id() != self.thread);
        queue.waiters.iter().for_each(|waiter| waiter.thread.unpark());
    }
}
