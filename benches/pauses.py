"""How long each row takes to be answered and learned, when rows come down a pipe one at a time.

    benches/run pauses TABLE.csv...

The last column is the target. A row's time is its least over the rounds, which removes the machine's own pauses.
"""

import argparse
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

from streams import MOST_CLASSES, Floats


def seconds_by_row(cells: pd.DataFrame, algorithm: str) -> Floats:
    classes = cells.iloc[:, -1].unique()
    task = "binary" if len(classes) == 2 else "multiclass" if len(classes) <= MOST_CLASSES else "regression"
    labels = ["--task", task] + ["--classes", ",".join(classes)] * (task != "regression")
    words = ["onlearn", "train", "-", "--format", "csv", "-a", algorithm, "--target", cells.columns[-1], *labels]
    header, first, *rows = cells.to_csv(index=False).encode().splitlines(keepends=True)
    pipe, times = subprocess.PIPE, []
    with subprocess.Popen([*words, "--predictions", "-", "--quiet"], stdin=pipe, stdout=pipe, stderr=pipe) as run:
        assert run.stdin and run.stdout
        for row in [header + first, *rows]:
            run.stdin.write(row)
            run.stdin.flush()
            if not run.stdout.readline():
                raise SystemExit(run.communicate()[1].decode())
            times.append(time.perf_counter())
        run.communicate()
    return np.diff(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    print("| Data | Mean, µs | Slowest, ms | Times the mean | At row |\n" + "|---" * 5 + "|")
    for path in options.tables:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False)
        seconds = np.min([seconds_by_row(cells, options.algorithm) for _ in range(options.rounds)], axis=0)
        mean, most, name = seconds.mean(), seconds.max(), path.name.split(".")[0]
        print(f"| {name} | {1e6 * mean:.0f} | {1e3 * most:.1f} | {most / mean:.0f} | {seconds.argmax() + 2:,} |")


if __name__ == "__main__":
    main()
