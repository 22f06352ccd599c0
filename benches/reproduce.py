"""Reproduces Table 3 of the LIBOL manual and the table of the PROS-N-KONS slides.

Prints the published and the measured figures side by side, as Markdown. The manual's page of published results
says where to get the data. The exit status is 1 if a figure is out of reach, or if the folder has none of the data.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Result = dict[str, Any]


@dataclass(frozen=True)
class Row:
    learner: str
    published: tuple[float, float]
    # How far above the published figure a measured one may be.
    allowance: float = 0.0
    most_support: float | None = None


@dataclass(frozen=True)
class Table:
    title: str
    # Each data set's name, and the flags that reading it takes.
    data_sets: dict[str, list[str]]
    measure: str
    decimals: int
    flags: list[str]
    rows: list[Row]


MANUAL = Table(
    title="The LIBOL manual's Table 3: mistake rate",
    data_sets={"svmguide3": [], "ijcnn1": []},
    measure="mistake_rate",
    decimals=3,
    flags=[],
    rows=[
        Row("perceptron", (0.330, 0.106), 0.01),
        Row("romma", (0.338, 0.101), 0.01),
        Row("aromma", (0.333, 0.101), 0.01),
        Row("alma", (0.237, 0.072), 0.01),
        Row("ogd", (0.238, 0.095), 0.01),
        Row("pa1", (0.236, 0.077), 0.01),
        Row("pa2", (0.254, 0.081), 0.01),
        Row("sop", (0.294, 0.102), 0.01),
        Row("iellip", (0.317, 0.119), 0.02),
        Row("cw", (0.295, 0.093), 0.01),
        Row("nherd", (0.224, 0.084), 0.01),
        Row("arow", (0.225, 0.082), 0.01),
        Row("narow", (0.267, 0.097), 0.01),
        Row("scw1", (0.214, 0.058), 0.01),
        Row("scw2", (0.215, 0.070), 0.01),
    ],
)

SLIDES_PARAMETERS = [
    *("fogd.budget=30", "nogd.budget=30", "b-kons.budget=25"),
    *("alpha=0.1", "gamma=10", "curvature=2", "clip=1"),
    *("pros-n-kons.width=8", "con-kons.width=8", "b-kons.width=8", "batch.width=8"),
]

SLIDES = Table(
    title="The PROS-N-KONS slides' table: squared loss, with the target scaled to [0, 1]",
    data_sets={"cadata": [], "casp": ["--target", "1"]},
    measure="scaled_mse",
    decimals=5,
    flags=["--task", "regression", "--scale", "minmax", "--no-intercept", "--runs", "15"]
    + [word for parameter in SLIDES_PARAMETERS for word in ("-p", parameter)],
    rows=[
        Row("fogd", (0.04097, 0.08021), most_support=30),
        Row("nogd", (0.03983, 0.07844), most_support=30),
        Row("pros-n-kons", (0.03095, 0.06773), most_support=25),
        Row("con-kons", (0.02850, 0.06832), most_support=25),
        Row("b-kons", (0.03095, 0.06775), most_support=25),
        Row("batch", (0.02202, 0.06100)),
    ],
)


def find(folder: Path, name: str) -> Path | None:
    """The file of that name, with or without an extension. LIBSVM's `.t` and `.tr` files hold only a part."""
    files = (path for path in sorted(folder.iterdir()) if path.name.lower().split(".")[0] == name)
    return next((path for path in files if not {".t", ".tr", ".val"} & set(path.suffixes)), None)


def measure(onlearn: str, table: Table, name: str, path: Path) -> dict[str, Result]:
    learners = ",".join(row.learner for row in table.rows)
    command = [onlearn, "compare", str(path), "-a", learners, *table.data_sets[name], *table.flags]
    print(" ".join(command), file=sys.stderr)
    output = subprocess.run([*command, "--json", "--quiet"], stdout=subprocess.PIPE, check=True).stdout
    return {result["algorithm"]: result for result in json.loads(output)["results"]}


def judge(table: Table, row: Row, published: float, result: Result | None) -> tuple[str, bool]:
    """The cell for a measured figure, and whether the figure is within reach of the published one."""
    if result is None:
        return "did not finish", False
    error, support = result[table.measure], result.get("support", {}).get("mean")
    cell = f"{error['mean']:.{table.decimals}f} ± {error['std']:.{table.decimals}f}"
    reached = error["mean"] <= published + row.allowance
    if row.most_support is not None and support is not None:
        cell += f" ({support:.1f})"
        reached = reached and support <= row.most_support
    return cell if reached else f"{cell} **missed**", reached


def reproduce(onlearn: str, table: Table, folder: Path) -> list[bool]:
    """Prints the table for those of its data sets that are in the folder, and returns each figure's verdict."""
    lines = [["Learner"], ["---"], *([f"`{row.learner}`"] for row in table.rows)]
    verdicts = []
    for column, name in enumerate(table.data_sets):
        path = find(folder, name)
        if path is None:
            print(f"skipped {name}: it is not in {folder}", file=sys.stderr)
            continue
        results = measure(onlearn, table, name, path)
        lines[0] += [f"{name}: published", "measured"]
        lines[1] += ["---:", "---:"]
        for line, row in zip(lines[2:], table.rows, strict=True):
            cell, reached = judge(table, row, row.published[column], results.get(row.learner))
            line += [f"{row.published[column]:.{table.decimals}f}", cell]
            verdicts.append(reached)
    if verdicts:
        print(f"## {table.title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds svmguide3, ijcnn1, cadata and casp, in any format")
    built = Path(__file__).resolve().parent.parent / "target/release/onlearn"
    parser.add_argument("--onlearn", default=str(built) if built.exists() else "onlearn", help="the command to run")
    arguments = parser.parse_args()
    try:
        verdicts = [v for table in (MANUAL, SLIDES) for v in reproduce(arguments.onlearn, table, arguments.folder)]
    except (OSError, subprocess.CalledProcessError) as error:
        parser.exit(1, f"error: {error}\n")
    print(f"{sum(verdicts)} of {len(verdicts)} figures reached")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
