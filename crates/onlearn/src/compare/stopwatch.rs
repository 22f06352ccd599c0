//! Timing a learner on a machine that has other work to do.

use std::time::{Duration, Instant};

/// Runs `work` and adds its time to `seconds`, without any spell in which the system ran something else instead.
pub fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    // The thread's clock takes a system call, so the finer wall clock is read inside it.
    let (running_before, started) = (thread_time(), Instant::now());
    let result = work();
    let elapsed = started.elapsed();
    let running = running_before.zip(thread_time()).map(|(before, after)| after.saturating_sub(before));
    *seconds += running.filter(|time| !time.is_zero()).map_or(elapsed, |running| running.min(elapsed)).as_secs_f64();
    result
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn thread_time() -> Option<Duration> {
    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: the pointer is to room for one `timespec`, which is read only if the call says that it filled it.
    let time: libc::timespec = unsafe {
        (libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, time.as_mut_ptr()) == 0).then(|| time.assume_init())?
    };
    Some(Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn thread_time() -> Option<Duration> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn a_wait_is_not_counted() {
        let mut seconds = 0.0;
        super::timed(&mut seconds, || std::thread::sleep(std::time::Duration::from_millis(200)));
        assert!(seconds > 0.0 && seconds < 0.2);
    }
}
