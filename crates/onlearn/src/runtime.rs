//! What a piece of work may use: threads, memory, and a line back to the caller.

use onlearn_core::{Control, MemoryLimit};
use onlearn_io::Resources;
use std::sync::LazyLock;

/// The threads and memory that work may use, and who hears of its progress. Results never depend on the threads.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub(crate) threads: usize,
    pub(crate) max_memory: MemoryLimit,
    pub(crate) control: Control,
}

/// Read once, because finding either opens several files.
static MACHINE: LazyLock<(usize, u64)> =
    LazyLock::new(|| (std::thread::available_parallelism().map_or(1, usize::from), available_memory()));

impl Default for Runtime {
    /// Every core, and half of the memory of the machine or container.
    fn default() -> Self {
        Self { threads: MACHINE.0, max_memory: MemoryLimit(MACHINE.1 / 2), control: Control::default() }
    }
}

impl Runtime {
    /// The most threads to use. With 1, `compare` runs every learner on the calling thread.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.clamp(1, 1024), ..self }
    }

    /// The most bytes that a model, or data held in memory, may take.
    #[must_use]
    pub fn max_memory(self, bytes: u64) -> Self {
        Self { max_memory: MemoryLimit(bytes), ..self }
    }

    /// Who hears of notices and progress, and can stop the work.
    #[must_use]
    pub fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    pub(crate) fn muted(&self) -> Self {
        self.clone().control(self.control.muted())
    }

    pub(crate) fn resources(&self) -> Resources {
        Resources { threads: self.threads, max_memory: self.max_memory, control: self.control.clone() }
    }
}

/// The least of the machine's memory, the container's and the process's address space, as Linux reports them.
fn available_memory() -> u64 {
    const WHERE_UNKNOWN: u64 = 16 << 30;
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let own_group = read("/proc/self/cgroup").lines().find_map(|line| Some(line.strip_prefix("0::")?.to_owned()));
    // An interpreter and its libraries may have taken much of the address space already.
    let mapped = number_after(&read("/proc/self/status"), "VmSize:").unwrap_or(0);
    let limits = [
        number_after(&read("/proc/meminfo"), "MemTotal:").map(|kibibytes| kibibytes << 10),
        number_after(&read("/proc/self/limits"), "Max address space").map(|bytes| bytes.saturating_sub(mapped << 10)),
        number_after(&read("/sys/fs/cgroup/memory.max"), ""),
        own_group.and_then(|group| number_after(&read(&format!("/sys/fs/cgroup{group}/memory.max")), "")),
        number_after(&read("/sys/fs/cgroup/memory/memory.limit_in_bytes"), ""),
    ];
    limits.into_iter().flatten().min().unwrap_or(WHERE_UNKNOWN)
}

fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::number_after;

    #[test]
    fn limits_are_read_and_unlimited_is_none() {
        assert_eq!(number_after("MemFree: 1 kB\nMemTotal:  2048 kB\n", "MemTotal:"), Some(2048));
        assert_eq!(number_after("1073741824\n", ""), Some(1 << 30));
        assert_eq!(number_after("max\n", ""), None);
    }
}
