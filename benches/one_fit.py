"""One fit of `boost` beside one of LightGBM, each on one thread."""

import json
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
from sklearn.datasets import load_svmlight_file

import streams
import timing
from timing import Race, Sample, command

MOST_TREES = 2000


def race(onlearn: Path, libsvm: Path, work: Path) -> Race:
    """`merge` grows one forest on two models' rows, so its time is that of a fit, two loads and a save.

    LightGBM gets the fewest trees that match our loss on the last quarter of the shuffled rows, or else its best.
    """
    lines = libsvm.read_text().splitlines(keepends=True)
    order = np.random.default_rng(0).permutation(len(lines))
    first, second, later = np.split(order, [len(order) * 3 // 8, len(order) * 3 // 4])
    *halves, test = (
        streams.cached(work / f"{libsvm.stem}-{name}.libsvm", [lines[row] for row in rows].copy)
        for name, rows in [("first", first), ("second", second), ("later", later)]
    )
    models, merged = [half.with_suffix(".ol") for half in halves], work / "merged.ol"
    for half, model in zip(halves, models, strict=True):
        command(onlearn, "train", half, "-a", "boost", "-o", model, "--quiet")

    def merge() -> Sample:
        return command(onlearn, "merge", *models, "-o", merged, "--quiet")

    merge()
    result = json.loads(command(onlearn, "test", merged, test, "--json", "--quiet").output)
    is_binary = "log_loss" in result
    loss = result["log_loss" if is_binary else "mse"]

    sparse, labels = load_svmlight_file(str(libsvm))
    x, y, known = sparse.toarray(), labels > 0 if is_binary else labels, np.concatenate([first, second])
    settings = {"objective": "binary" if is_binary else "regression", "num_threads": 1, "verbose": -1}
    curves: dict[str, dict[str, list[float]]] = {}
    watchers = [lightgbm.record_evaluation(curves), lightgbm.early_stopping(50, verbose=False)]
    rows = lightgbm.Dataset(x[known], y[known])
    lightgbm.train(settings, rows, MOST_TREES, [rows.create_valid(x[later], y[later])], callbacks=watchers)
    [curve] = map(np.array, curves["valid_0"].values())
    trees = 1 + int(np.argmax(curve <= max(loss, curve.min())))

    def fit() -> str:
        lightgbm.train(settings, lightgbm.Dataset(x[known], y[known]), trees)
        return f"{curve[trees - 1]:.4g}"

    entry = ("`boost`", lambda: replace(merge(), error=f"{loss:.4g}"))
    return Race(f"One fit on {libsvm.stem}: LightGBM, {trees} trees", lambda: timing.call(fit), [entry])
