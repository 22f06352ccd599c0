"""LightGBM, Vowpal Wabbit and River's forests on a raw table, with their defaults."""

import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from river import forest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from vowpalwabbit import Workspace

from streams import Floats

#: Before this many rows, LightGBM predicts the mean.
FIRST_FIT = 100


@dataclass(frozen=True)
class Table:
    #: Numbers, and categories with that dtype. A time has become a number, its hour and its weekday.
    columns: pd.DataFrame
    text: pd.Series | None
    #: Class indices, or numbers.
    targets: Floats
    #: 0 in regression.
    classes: int
    is_stream: bool

    @property
    def cut(self) -> int:
        """The rows that a frozen model learns from."""
        return len(self.targets) * 3 // 4

    def losses(self, predictions: Floats, first: int = 0) -> Floats:
        """Of the rows from `first`. A classifier predicts a probability for each class."""
        targets = self.targets[first : first + len(predictions)]
        if not self.classes:
            return (predictions.ravel() - targets) ** 2
        # One row of overconfidence must not decide a peer's figure.
        chances = predictions.clip(1e-4)
        return -np.log(chances[np.arange(len(targets)), targets.astype(int)] / chances.sum(axis=1))

    def prior(self, rows: int) -> Floats:
        if not self.classes:
            return np.array([self.targets[:rows].sum() / max(rows, 1)])
        return (np.bincount(self.targets[:rows].astype(int), minlength=self.classes) + 0.5) / (rows + self.classes / 2)


def read_table(frame: pd.DataFrame, is_regression: bool, is_stream: bool, has_ids: bool) -> Table:
    columns, text = {}, None
    for at, (_, cells) in enumerate(frame.iloc[:, :-1].items()):
        if pd.api.types.is_numeric_dtype(cells):
            columns[f"c{at}"] = cells.astype("category" if has_ids and cells.dtype.kind == "i" else float)
        elif (times := pd.to_datetime(cells, format="ISO8601", errors="coerce")).count() == cells.count():
            days = (times - times.min()) / pd.Timedelta(days=1)
            columns |= {f"c{at}": days, f"hour{at}": times.dt.hour, f"weekday{at}": times.dt.weekday}
        elif cells.str.count(" ").mean() > 4:
            text = cells.fillna("") if text is None else text + " " + cells.fillna("")
        else:
            columns[f"c{at}"] = cells.astype("category")
    labels = frame.iloc[:, -1]
    targets = (labels if is_regression else labels.astype("category").cat.codes).to_numpy(float)
    classes = 0 if is_regression else labels.nunique()
    return Table(pd.DataFrame(columns, index=frame.index), text, targets, classes, is_stream)


def batch_predictions(table: Table, known: int, end: int, **objective: object) -> Floats:
    """Fits the first `known` rows, and predicts the others up to `end`. Text gets TF-IDF and logistic regression."""
    predictions, targets = np.tile(table.prior(known), (end - known, 1)), table.targets[:known]
    if known < FIRST_FIT or np.ptp(targets) == 0:
        return predictions
    if table.text is not None and table.classes:
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
        model = make_pipeline(words, LogisticRegression(C=10, max_iter=200)).fit(table.text[:known], targets)
        predictions /= known
        predictions[:, model.classes_.astype(int)] = model.predict_proba(table.text[known:end])
        return predictions
    kinds: dict[int, dict[str, object]] = {0: {"objective": "regression"}, 2: {"objective": "binary"}}
    task = kinds.get(table.classes, {"objective": "multiclass", "num_class": table.classes})
    order = np.random.default_rng(0).permutation(known)
    held, kept = (lightgbm.Dataset(table.columns.iloc[rows], targets[rows]) for rows in np.split(order, [known // 8]))
    settings = task | objective | {"verbose": -1, "num_threads": 1, "early_stopping_round": 20}
    trees = lightgbm.train(settings, kept, 500, valid_sets=[held.set_reference(kept)])
    found = trees.predict(table.columns.iloc[known:end], num_threads=1)
    return np.column_stack([1 - found, found]) if table.classes == 2 else found.reshape(end - known, -1)


def retrained_lightgbm(table: Table) -> tuple[float, float]:
    """Fitted anew each time the rows grow by a quarter, and on a stream after each twentieth at the latest."""
    rows, known, total = len(table.targets), 0, 0.0
    while known < rows:
        end = min(rows, known + max(1, min(known // 4, rows // 20 if table.is_stream else rows)))
        total += table.losses(batch_predictions(table, known, end), known).sum()
        known = end
    return total / rows, table.losses(batch_predictions(table, table.cut, rows), table.cut).mean()


def records(table: Table) -> Iterator[dict[str, Any]]:
    for record in table.columns.to_dict("records"):
        yield {name: cell for name, cell in record.items() if not pd.isna(cell)}


def vowpal_wabbit(table: Table) -> tuple[float, float]:
    """A category is a feature, and text is its words and word pairs."""
    categories, lines = set(table.columns.select_dtypes("category")), []
    labels = {0: table.targets, 2: 2 * table.targets - 1}.get(table.classes, table.targets + 1)
    for row, record in enumerate(records(table)):
        cells = (
            f"{name}={re.sub(r'[ :|]', '_', str(cell))}" if name in categories else f"{name}:{cell:.9g}"
            for name, cell in record.items()
        )
        words = [] if table.text is None else re.findall(r"\w+", table.text.iloc[row].lower())
        lines.append(f"{labels[row]:.9g} |c {' '.join(cells)} |t {' '.join(words)}\n")
    many = f"--oaa {table.classes} --loss_function logistic --probabilities"
    task = {0: "", 2: "--loss_function logistic --link logistic"}.get(table.classes, many)

    def run(folder: Path, lines: list[str], flags: str) -> Floats:
        (folder / "data").write_text("".join(lines))
        files = ["-d", str(folder / "data"), "-p", str(folder / "out")]
        Workspace(arg_list=["--quiet", *files, *flags.format(folder / "model").split()]).finish()
        rows = (folder / "out").read_text().splitlines()
        found = np.array([[float(cell.split(":")[-1]) for cell in row.split()] for row in rows if row])
        return np.column_stack([1 - found, found]) if table.classes == 2 else found

    with tempfile.TemporaryDirectory() as name:
        folder, flags = Path(name), f"{task} -b 22 --ngram t2"
        online = run(folder, lines, flags)
        run(folder, lines[: table.cut], flags + " -f {}")
        frozen = run(folder, lines[table.cut :], "-t -i {}" + " --probabilities" * (table.classes > 2))
    return table.losses(online).mean(), table.losses(frozen, table.cut).mean()


def river_forest(table: Table, model: Any, rows: list[dict[str, Any]]) -> tuple[float, float]:
    def predict(row: int) -> list[float]:
        if not table.classes:
            return [model.predict_one(rows[row]) or 0.0]
        chances = model.predict_proba_one(rows[row]) or {}
        return [chances.get(label, 0.0) for label in range(table.classes)]

    online, frozen = [], []
    for row, target in enumerate(table.targets.tolist()):
        if row == table.cut:
            frozen = [predict(later) for later in range(row, len(rows))]
        online.append(predict(row))
        model.learn_one(rows[row], int(target) if table.classes else target)
    return table.losses(np.array(online)).mean(), table.losses(np.array(frozen), table.cut).mean()


def best_river_forest(table: Table) -> tuple[float, float] | None:
    """The better of the adaptive random forest and the aggregated Mondrian forest, in hindsight."""
    if table.text is not None:
        return None
    # The regressor's default linear leaves take no categories.
    adaptive = forest.ARFClassifier if table.classes else partial(forest.ARFRegressor, leaf_prediction="mean")
    nominal = list(table.columns.select_dtypes("category"))
    first = river_forest(table, adaptive(nominal_attributes=nominal, seed=0), list(records(table)))
    # The Mondrian forest takes only numbers, and none that is missing.
    mondrian = forest.AMFClassifier if table.classes else forest.AMFRegressor
    codes = table.columns.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells)
    second = river_forest(table, mondrian(seed=0), codes.fillna(-1.0).to_dict("records"))
    return min(first[0], second[0]), min(first[1], second[1])


#: Each gives its loss online and frozen, or None for a table that it does not suit.
PEERS: dict[str, Callable[[Table], tuple[float, float] | None]] = {
    "lightgbm": retrained_lightgbm,
    "vw": vowpal_wabbit,
    "river": best_river_forest,
}
