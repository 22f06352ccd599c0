"""`auto` and `boost` beside a retrained LightGBM, Vowpal Wabbit and River's forests, on a folder of raw tables.

    benches/run tables FOLDER

A table is a CSV file, compressed or not, whose last column is the target. Online is test-then-train on all of its rows.
Frozen trains on the first three quarters and tests on the rest. Prints a Markdown table of log losses or squared
errors: LightGBM's own, and each other learner's as a ratio to that, online and then frozen.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from threadpoolctl import threadpool_limits

from streams import MOST_CLASSES
from table_peers import PEERS, Table, read_table

#: The losses online and frozen, or None for a learner that does not suit the table.
Losses = tuple[float, float] | None
ANCHOR = "lightgbm"


def onlearn(algorithm: str, cells: pd.DataFrame, table: Table) -> Losses:
    task = {0: "regression", 2: "binary"}.get(table.classes, "multiclass")
    flags = ["-a", algorithm, "--target", cells.columns[-1], "--task", task]

    def loss(*words: object) -> float:
        run = subprocess.run(["onlearn", *map(str, words), "--json", "--quiet"], stdout=subprocess.PIPE, check=True)
        return float(json.loads(run.stdout)["log_loss" if table.classes else "mse"])

    with tempfile.TemporaryDirectory() as folder:
        whole, past, future, model = (Path(folder, name) for name in ("all.csv", "past.csv", "future.csv", "model.ol"))
        for path, rows in ((whole, cells), (past, cells[: table.cut]), (future, cells[table.cut :])):
            rows.to_csv(path, index=False)
        loss("train", past, *flags, "-o", model)
        return loss("train", whole, *flags), loss("test", model, future)


def measure(path: Path, name: str, options: argparse.Namespace, known: dict[str, Losses]) -> None:
    """Adds the learners that `known` lacks."""
    frame = pd.read_csv(path, nrows=options.rows, low_memory=False)
    labels = frame.iloc[:, -1]
    is_regression = name in options.regression or (labels.dtype.kind in "if" and labels.nunique() > MOST_CLASSES)
    table = read_table(frame, is_regression, name in options.streams, name in options.ids)
    cells = pd.read_csv(path, nrows=options.rows, dtype=str, keep_default_na=False)
    for learner in [ANCHOR, *options.learners]:
        if learner not in known:
            known[learner] = PEERS[learner](table) if learner in PEERS else onlearn(learner, cells, table)


def report(results: dict[str, dict[str, Losses]], learners: list[str]) -> None:
    def line(*cells: str) -> None:
        print("|", " | ".join(cells), "|")

    def ratios(name: str, learner: str) -> tuple[float, ...] | None:
        own, anchor = results[name][learner], results[name][ANCHOR]
        return own and anchor and (own[0] / anchor[0], own[1] / anchor[1])

    def pair(values: tuple[float, ...] | None, style: str = ".2f") -> str:
        return ", ".join(format(value, style) for value in values or ())

    line("Data", ANCHOR, *learners)
    print("|---" * (len(learners) + 2) + "|")
    for name, losses in results.items():
        line(name, pair(losses[ANCHOR], ".4g"), *(pair(ratios(name, learner)) for learner in learners))
    columns = [list(filter(None, (ratios(name, learner) for name in results))) for learner in learners]
    for title, summary in (("Geometric mean", geometric_mean), ("Worst", max)):
        line(f"**{title}**", "", *(pair(tuple(map(summary, zip(*column, strict=True)))) for column in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    others = ["auto", "boost", *(peer for peer in PEERS if peer != ANCHOR)]
    parser.add_argument("--learners", nargs="*", default=others, help="peers, and onlearn's algorithms")
    parser.add_argument("--rows", type=int, help="use only the first rows of each table")
    parser.add_argument("--results", type=Path, help="a JSON file that keeps the losses, so that a run can resume")
    for flag, meaning in (
        ("--regression", "tables whose target is a number, though it has few values"),
        ("--streams", "tables in time order, on which LightGBM is retrained more often"),
        ("--ids", "tables whose whole numbers the peers are told to take as categories"),
    ):
        parser.add_argument(flag, nargs="+", default=[], metavar="NAME", help=meaning)
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results and options.results.exists() else {}
    for path in sorted(options.folder.glob("*.csv*")):
        name = path.name.split(".")[0]
        with threadpool_limits(1):
            measure(path, name, options, results.setdefault(name, {}))
        if options.results:
            options.results.write_text(json.dumps(results))
    report(results, options.learners)


if __name__ == "__main__":
    main()
