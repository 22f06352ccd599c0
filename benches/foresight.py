"""How well `auto` foretells its own errors: the frozen error, and the 90% intervals of a regression.

    benches/run foresight TABLE.csv...

The last column is the target. Online is `train` on all the rows. Frozen is the last quarter, after the rest.
Prints a Markdown table. An interval's cell has its coverage, that among the largest fifth of predictions, and its mean
width as a share of a fixed width that covers as many rows.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from streams import MOST_CLASSES

LEVEL = 0.9


def onlearn(*words: object) -> str:
    return subprocess.run(["onlearn", *map(str, words), "--quiet"], capture_output=True, text=True, check=True).stdout


def intervals(path: Path, targets: pd.Series) -> str:
    answers = pd.read_csv(path).assign(target=targets.astype(float).to_numpy()).dropna()
    is_covered = answers.target.between(answers.lower, answers.upper)
    is_large = answers.prediction >= answers.prediction.quantile(0.8)
    fixed = 2 * np.quantile((answers.target - answers.prediction).abs(), is_covered.mean())
    width = (answers.upper - answers.lower).mean() / fixed
    return f"{is_covered.mean():.1%}, {is_covered[is_large].mean():.0%}, {width:.2f}"


def measure(path: Path, is_regression: bool) -> list[str]:
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    targets, cut = cells.iloc[:, -1], len(cells) * 3 // 4
    is_regression |= targets.nunique() > MOST_CLASSES
    flags = ["--target", targets.name, *(["--task", "regression"] if is_regression else [])]
    error = "mse" if is_regression else "log_loss"
    with tempfile.TemporaryDirectory() as folder:
        past, future, model, out = (Path(folder, name) for name in ("past.csv", "future.csv", "model.ol", "out.csv"))
        cells[:cut].to_csv(past, index=False)
        cells[cut:].to_csv(future, index=False)
        foretold = json.loads(onlearn("train", past, *flags, "-o", model, "--json")).get(f"frozen_{error}", np.nan)
        figures = [f"{foretold / json.loads(onlearn('test', model, future, '--json'))[error]:.2f}"]
        if not is_regression:
            return [*figures, "", ""]
        onlearn("train", path, *flags, "--interval", LEVEL, "--predictions", out)
        figures.append(intervals(out, targets))
        onlearn("predict", model, future, "--interval", LEVEL, "-o", out)
        return [*figures, intervals(out, targets[cut:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--regression", nargs="+", default=[], metavar="NAME", help="tables with few numeric targets")
    options = parser.parse_args()
    print("| Data | Frozen error, divided by the test's | Online intervals | Frozen intervals |\n|---|---|---|---|")
    for path in options.tables:
        name = path.name.split(".")[0]
        print(f"| {name} |", " | ".join(measure(path, name in options.regression)), "|", flush=True)


if __name__ == "__main__":
    main()
