"""How time and memory grow at ten times the rows, features, classes and budget, beside the stated cost."""

import argparse
from pathlib import Path

import streams
import timing

ROOT = Path(__file__).resolve().parent.parent

# What grows, the flags, the stated growth in time, and (rows, features, classes, budget) before it grows.
CASES = [
    ("rows", "-a arow", 10, (50_000, 20, 2, 0)),
    ("rows", "-a krls", 10, (5_000, 20, 2, 0)),
    ("rows", "-a b-kons", 10, (50_000, 20, 2, 0)),
    ("rows", "-a auto", 10, (5_000, 20, 2, 0)),
    ("features", "-a pa1", 10, (10_000, 50, 2, 0)),
    ("features", "-a arow", 100, (10_000, 50, 2, 0)),
    ("features", "-a krls", 10, (10_000, 50, 2, 0)),
    ("features", "-a auto", 10, (10_000, 50, 2, 0)),
    ("classes", "-a pa1", 10, (20_000, 20, 10, 0)),
    ("classes", "-a scw1", 10, (20_000, 20, 10, 0)),
    ("classes", "-a krls", 10, (20_000, 20, 10, 0)),
    ("classes", "-a auto", 10, (20_000, 20, 10, 0)),
    ("budget", "-a krls", 100, (20_000, 20, 2, 100)),
    ("budget", "-a fogd", 10, (20_000, 20, 2, 100)),
    ("budget", "-a dual-sgd", 10, (20_000, 20, 2, 100)),
]
SIZES = ["rows", "features", "classes", "budget"]


def measure(onlearn: Path, work: Path, flags: str, sizes: list[int]) -> timing.Sample:
    rows, features, classes, budget = sizes
    path = work / f"dense-{rows}-{features}-{classes}.libsvm"
    data = streams.cached(path, lambda: streams.dense_lines(rows, features, classes))
    flags += f" -p budget={budget}" * (budget > 0) + " --task multiclass" * (classes > 2)
    return min((timing.train(onlearn, data, flags) for _ in range(2)), key=lambda sample: sample.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--onlearn", type=Path, default=ROOT / "target/release/onlearn")
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench-data", help="where generated data is kept")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    print("| Ten times the | From | Learner | Time grows | At most, by its cost | Peak MB |\n|---|---|---|---|---|---|")
    for what, flags, stated, sizes in CASES:
        grown = [size * (10 if name == what else 1) for name, size in zip(SIZES, sizes, strict=True)]
        small, large = (measure(args.onlearn, args.work, flags, each) for each in (list(sizes), grown))
        start, growth = sizes[SIZES.index(what)], large.seconds / small.seconds
        memory = f"{small.megabytes:.0f} to {large.megabytes:.0f}"
        print(f"| {what} | {start:,} | `{flags.split()[1]}` | {growth:.1f}x | {stated}x | {memory} |", flush=True)


if __name__ == "__main__":
    main()
