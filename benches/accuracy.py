"""Test-then-train errors of `auto` beside those of Vowpal Wabbit and River, none of them tuned.

    python benches/accuracy.py data

Prints a Markdown table. A classifier's figure is its mistakes in percent, with its log loss in brackets in a binary
task. A regressor's is its squared loss with the target scaled to [0, 1]. Each is a mean over the shuffles.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from river import linear_model, preprocessing, tree
from sklearn.datasets import load_svmlight_file
from vowpalwabbit import Workspace

Floats = NDArray[np.float64]
#: River's trees keep statistics for every feature in every leaf, and take hours on text.
MOST_TREE_FEATURES = 1000


@dataclass(frozen=True)
class Stream:
    rows: list[dict[int, float]]
    #: Class indices, or numbers scaled to [0, 1].
    targets: Floats
    #: 0 in regression.
    classes: int
    features: int


@dataclass(frozen=True)
class Score:
    loss: float
    log_loss: float | None = None


def score(stream: Stream, predictions: Floats) -> Score:
    """In a binary task, a prediction is the probability of class 1."""
    if stream.classes == 0:
        return Score(float(np.mean((predictions - stream.targets) ** 2)))
    if stream.classes > 2:
        return Score(float(np.mean(predictions != stream.targets)))
    chances = np.where(stream.targets == 1, predictions, 1 - predictions).clip(1e-15)
    return Score(float(np.mean((predictions >= 0.5) != stream.targets)), float(-np.log(chances).mean()))


def vowpal_wabbit(flags: str, stream: Stream) -> Score:
    task = {0: "", 2: "--loss_function logistic --link logistic"}.get(stream.classes, f"--oaa {stream.classes}")
    labels = {0: stream.targets, 2: 2 * stream.targets - 1}.get(stream.classes, stream.targets + 1)
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data.vw"), Path(folder, "predictions")
        with data.open("w") as file:
            for label, row in zip(labels, stream.rows, strict=True):
                print(f"{label:.9g} |", *(f"{index}:{value:.9g}" for index, value in row.items()), file=file)
        Workspace(arg_list=["--quiet", "-d", str(data), "-p", str(out), *f"{task} {flags}".split()]).finish()
        return score(stream, np.loadtxt(out) - (stream.classes > 2))


def river(model: Any, stream: Stream) -> Score:
    # River takes an absent feature to be missing, so narrow data is given with its zeros.
    zeros = dict.fromkeys(range(stream.features), 0.0) if stream.features <= MOST_TREE_FEATURES else {}
    predictions = []
    for nonzeros, target in zip(stream.rows, stream.targets.tolist(), strict=True):
        row = zeros | nonzeros
        if stream.classes == 2:
            predictions.append(model.predict_proba_one(row).get(True, 0.0))
            model.learn_one(row, target == 1)
        else:
            predictions.append(model.predict_one(row) or 0)
            model.learn_one(row, int(target) if stream.classes else target)
    return score(stream, np.array(predictions, dtype=float))


def river_linear(stream: Stream) -> Score:
    kinds = {0: linear_model.LinearRegression, 2: linear_model.LogisticRegression}
    return river(preprocessing.StandardScaler() | kinds.get(stream.classes, linear_model.SoftmaxRegression)(), stream)


def river_tree(stream: Stream) -> Score | None:
    model = tree.HoeffdingTreeClassifier() if stream.classes else tree.HoeffdingTreeRegressor()
    return river(model, stream) if stream.features <= MOST_TREE_FEATURES else None


PEERS: dict[str, Callable[[Stream], Score | None]] = {
    "vw": partial(vowpal_wabbit, ""),
    "vw-coin": partial(vowpal_wabbit, "--coin"),
    "vw-pairs": partial(vowpal_wabbit, "-q ::"),
    "river-linear": river_linear,
    "river-tree": river_tree,
}


def onlearn(program: str, *words: object) -> str:
    run = subprocess.run([program, *map(str, words), "--quiet"], capture_output=True, text=True, check=False)
    if run.returncode:
        raise ValueError(run.stderr.strip())
    return run.stdout


def measure(path: Path, options: argparse.Namespace) -> str:
    """The file's line of the table."""
    flags = shlex.split(dict(options.flags).get(path.name, ""))
    seeds = [None] if path.name in options.in_order else range(1, options.shuffles + 1)
    with tempfile.TemporaryDirectory() as folder:
        onlearn(options.onlearn, "convert", path, converted := Path(folder, "data.libsvm"), *flags)
        matrix, labels = load_svmlight_file(str(converted))

    def train(name: str, seed: int | None) -> Any:
        order = [] if seed is None else ["--shuffle", seed]
        return json.loads(onlearn(options.onlearn, "train", path, "-a", name, "--json", *order, *flags))

    results = [[train(name, seed) for seed in seeds] for name in options.algorithms]
    if results[0][0]["task"] == "regression":
        classes, targets = 0, (labels - labels.min()) / np.ptp(labels)
    else:
        names, targets = np.unique(labels, return_inverse=True)
        classes = len(names)

    def ours(result: Any) -> Score | None:
        if classes == 0:
            return Score(result["mse"] / np.ptp(labels) ** 2)
        return Score(result["mistake_rate"], result["log_loss"] if classes == 2 else None)

    def stream(seed: int | None) -> Stream:
        order = np.arange(len(labels)) if seed is None else np.random.default_rng(seed).permutation(len(labels))
        cells = matrix[order].tolil()
        rows = [dict(zip(indices, values, strict=True)) for indices, values in zip(cells.rows, cells.data, strict=True)]
        return Stream(rows, targets[order].astype(float), classes, matrix.shape[1])

    streams = [stream(seed) for seed in seeds] if options.peers else []
    columns = [[ours(result) for result in runs] for runs in results]
    columns += [[PEERS[name](shuffled) for shuffled in streams] for name in options.peers]
    return f"| {path.name} | {len(labels):,} | {' | '.join(cell(column, classes) for column in columns)} |"


def cell(scores: list[Score | None], classes: int) -> str:
    known = [score for score in scores if score is not None]
    if not known:
        return ""
    loss = np.mean([score.loss for score in known])
    log_losses = [score.log_loss for score in known if score.log_loss is not None]
    return (f"{100 * loss:.2f}" if classes else f"{loss:.3g}") + (f" ({np.mean(log_losses):.3f})" if log_losses else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path, help="data files, or folders of them")
    parser.add_argument("--onlearn", default="target/release/onlearn", help="the program")
    parser.add_argument("--algorithms", nargs="+", default=["auto", "auto-linear"], metavar="NAME")
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--shuffles", type=int, default=3)
    parser.add_argument("--in-order", nargs="+", default=[], metavar="NAME", help="files that are not to be shuffled")
    parser.add_argument(
        "--flags", nargs=2, action="append", default=[], metavar=("NAME", "FLAGS"), help="how onlearn is to read a file"
    )
    options = parser.parse_args()
    names = ["Data", "Rows", *options.algorithms, *options.peers]
    print("|", " | ".join(names), "|\n" + "|---" * len(names) + "|")
    for given in options.data:
        for path in sorted(filter(Path.is_file, given.iterdir())) if given.is_dir() else [given]:
            try:
                print(measure(path, options), flush=True)
            except ValueError as error:
                print(f"{path} is left out: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
