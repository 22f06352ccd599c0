"""Timing commands and calls side by side, and printing the ratios."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

# A child's peak memory starts at its parent's, so a bare interpreter starts each command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float | None = None
    megabytes: float | None = None
    #: What shows that the run learned, such as its mistake rate.
    error: str = ""
    output: str = ""

    def times(self, factor: float) -> "Sample":
        return replace(self, seconds=factor * self.seconds, cpu_seconds=self.cpu_seconds and factor * self.cpu_seconds)


def command(*words: object) -> Sample:
    launched = [sys.executable, "-I", "-S", "-c", LAUNCHER, *map(str, words)]
    run = subprocess.run(launched, capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(f"{' '.join(map(str, words))} failed:\n{run.stderr}")
    *output, usage = run.stdout.splitlines()
    seconds, cpu_seconds, peak = map(float, usage.split())
    return Sample(
        seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output="\n".join(output)
    )


def call(work: Callable[[], str]) -> Sample:
    """Times `work`, which returns its error."""
    # BLAS threads spin for a while after the other side's call, and would take a core.
    time.sleep(0.3)
    start, cpu_start = time.perf_counter(), time.process_time()
    error = work()
    return Sample(time.perf_counter() - start, time.process_time() - cpu_start, error=error)


def with_log_loss(log_loss: float, mistakes: str) -> str:
    return f"{log_loss:.4f}, {mistakes}"


def train(onlearn: Path, data: Path, flags: str, shows_log_loss: bool = False) -> Sample:
    sample = command(onlearn, "train", data, "--json", "--quiet", *flags.split())
    result = json.loads(sample.output)
    error = (
        f"{result['mistake_rate']:.2%}"
        if "mistake_rate" in result
        else f"{result.get('scaled_mse', result['mse']):.4g}"
    )
    return replace(sample, error=with_log_loss(result["log_loss"], error) if shows_log_loss else error)


@dataclass(frozen=True)
class Race:
    """Several of our runs against one peer. Each entry is a name and the run."""

    peer_name: str
    peer: Callable[[], Sample]
    entries: Sequence[tuple[str, Callable[[], Sample]]]


HEADER = """\
| Work | Ratio (range) | Wall, s | CPU, s | Peak, MB | Error |
|---|---|---|---|---|---|"""


def run(race: Race, rounds: int) -> None:
    """Interleaves the runs, so that a change in the machine's speed falls on both sides of each ratio."""
    samples = [[race.peer(), *(ours() for _, ours in race.entries)] for _ in range(rounds)]
    peer, *columns = zip(*samples, strict=True)
    print(f"| **{race.peer_name}** | | {cells(peer)} |")
    for (name, _), ours in zip(race.entries, columns, strict=True):
        ratios = [theirs.seconds / own.seconds for theirs, own in zip(peer, ours, strict=True)]
        spread = f"{statistics.median(ratios):.3g}x ({min(ratios):.3g} to {max(ratios):.3g})"
        print(f"| {name} | {spread} | {cells(ours)} |", flush=True)


def cells(samples: Sequence[Sample]) -> str:
    def median(values: list[float | None]) -> str:
        known = [value for value in values if value is not None]
        return f"{statistics.median(known):.3g}" if known else ""

    fields = zip(*((sample.seconds, sample.cpu_seconds, sample.megabytes) for sample in samples), strict=True)
    return " | ".join([*(median(list(field)) for field in fields), samples[-1].error])
