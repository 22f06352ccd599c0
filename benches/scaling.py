"""Checks that `train` takes linear time and flat memory in every streaming format.

    benches/run scaling target/release/onlearn [FORMAT...]

Prints a Markdown table, and exits with 1 if a format fails. Needs NumPy and pyarrow.
"""

import argparse
import bz2
import gzip
import json
import lzma
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import timing

SMALL, LARGE = 200_000, 2_000_000
# Files repeat one block of rows. Each block is a member of a compressed file, and a row group of a Parquet file.
BLOCK = 20_000
NAMES = ["a", "b", "c", "d", "y"]
# Ten times the rows may take this many times as long, and this many more MB: a short run does not fill every buffer.
MOST_TIME, MOST_MEGABYTES = 13.0, 6.0

ARFF_HEADER = "".join(f"@attribute {name} numeric\n" for name in NAMES[:-1])
TEXT = {
    "libsvm": ("", "{4} 1:{0} 2:{1} 3:{2} 4:{3}\n"),
    "csv": (",".join(NAMES) + "\n", "{0},{1},{2},{3},{4}\n"),
    "tsv": ("\t".join(NAMES) + "\n", "{0}\t{1}\t{2}\t{3}\t{4}\n"),
    "arff": (f"@relation r\n{ARFF_HEADER}@attribute y {{-1,1}}\n@data\n", "{0},{1},{2},{3},{4}\n"),
    "jsonl": ("", '{{"a":{0},"b":{1},"c":{2},"d":{3},"y":{4}}}\n'),
    "vw": ("", "{4} | a:{0} b:{1} c:{2} d:{3}\n"),
}
PACKERS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda raw: pa.compress(raw, "zstd", asbytes=True),
    "utf16": lambda raw: raw.decode().encode("utf-16-le"),
}
FORMATS = [*TEXT, "parquet", "olb", *(f"csv.{packer}" for packer in PACKERS if packer)]


def block() -> dict[str, list[float]]:
    features = np.random.default_rng(0).normal(size=(4, BLOCK)).round(4)
    labels = np.where(features[0] + features[1] > features[2] * features[3], 1, -1)
    return dict(zip(NAMES, [*features.tolist(), labels.tolist()], strict=True))


def write(onlearn: Path, path: Path, form: str, rows: int) -> None:
    if form == "olb":
        text = path.with_suffix(".libsvm")
        write(onlearn, text, "libsvm", rows)
        timing.command(onlearn, "convert", text, path, "--quiet")
        text.unlink()
    elif form == "parquet":
        table = pa.concat_tables([pa.table(block())] * (rows // BLOCK))
        pq.write_table(table, path, row_group_size=BLOCK)
    else:
        base, _, packer = form.partition(".")
        header, line = TEXT[base]
        body = "".join(line.format(*row) for row in zip(*block().values(), strict=True))
        pack = PACKERS[packer]
        path.write_bytes(pack(header.encode()) + pack(body.encode()) * (rows // BLOCK))


def measure(onlearn: Path, path: Path, rows: int) -> tuple[float, float]:
    """The least seconds and the most MB of three runs."""
    runs = [timing.train(onlearn, path, "-a pa1") for _ in range(3)]
    if json.loads(runs[0].output)["rows"] != rows:
        sys.exit(f"{path.name} did not give {rows} rows")
    return min(run.seconds for run in runs), max(run.megabytes or 0 for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("onlearn", type=Path, help="the command to measure")
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=f"any of {', '.join(FORMATS)}; all by default")
    arguments = parser.parse_args()
    print(f"| Format | Seconds, {SMALL:,} rows | {LARGE:,} rows | Peak MB, {SMALL:,} rows | {LARGE:,} rows |")
    print("|---|---|---|---|---|")
    failed = []
    for form in arguments.formats or FORMATS:
        figures = []
        for rows in (SMALL, LARGE):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"data.{form}")
                write(arguments.onlearn, path, form, rows)
                figures.append(measure(arguments.onlearn, path, rows))
        (short, low), (long, high) = figures
        print(f"| {form} | {short:.3f} | {long:.3f} | {low:.1f} | {high:.1f} |", flush=True)
        if long > MOST_TIME * short or high > low + MOST_MEGABYTES:
            failed.append(form)
    if failed:
        print(f"not linear, or not flat: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
