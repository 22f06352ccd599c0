"""`auto` with the quantile and Poisson losses, beside LightGBM with the same objective.

    benches/run losses TABLE.csv...

The last column is the target. Each learner trains on the first three quarters of the rows and predicts the rest.
Prints a Markdown table of onlearn's pinball loss or Poisson deviance over LightGBM's.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

from streams import Floats
from table_peers import batch_predictions, read_table

#: By onlearn's name, LightGBM's settings and the measure.
LOSSES: dict[str, tuple[dict[str, object], Callable[[Floats, Floats], float]]] = {
    "quantile=0.9": ({"objective": "quantile", "alpha": 0.9}, partial(mean_pinball_loss, alpha=0.9)),
    "poisson": ({"objective": "poisson"}, mean_poisson_deviance),
}


def ratio(path: Path, loss: str) -> float:
    table = read_table(pd.read_csv(path), is_regression=True, is_stream=False, has_ids=False)
    cells, (objective, measure) = pd.read_csv(path, dtype=str, keep_default_na=False), LOSSES[loss]
    with tempfile.TemporaryDirectory() as folder:
        past, future, model, out = (Path(folder, name) for name in ("past.csv", "future.csv", "model.ol", "out.txt"))
        cells[: table.cut].to_csv(past, index=False)
        cells[table.cut :].to_csv(future, index=False)
        train = ["train", past, "--target", cells.columns[-1], "--task", "regression", "--loss", loss, "-o", model]
        for words in (train, ["predict", model, future, "-o", out]):
            subprocess.run(["onlearn", *words, "--quiet"], stdout=subprocess.DEVNULL, check=True)
        ours = np.loadtxt(out)
    theirs, targets = batch_predictions(table, table.cut, len(cells), **objective).ravel(), table.targets[table.cut :]
    return measure(targets, ours) / measure(targets, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    print("| Data |", " | ".join(LOSSES), "|\n" + "|---" * (len(LOSSES) + 1) + "|")
    for path in parser.parse_args().tables:
        print(f"| {path.name.split('.')[0]} |", " | ".join(f"{ratio(path, loss):.2f}" for loss in LOSSES), "|")


if __name__ == "__main__":
    main()
