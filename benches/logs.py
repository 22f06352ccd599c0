"""Seeded tables like those that products write, a click log and reviews, and the same rows in other formats."""

import csv
import gzip
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from streams import cached

CLICK_ROWS, REVIEW_ROWS = 500_000, 200_000
#: The values that each column of codes can take. The last ones keep bringing new values to the end.
CODES = [3, 4, 10, 15, 18, 24, 27, 100, 300, 600, 1500, 2000, 3000, 5000, 6000, 12_000, 15_000, 10**5] + [10**7] * 6
COUNTS = 13


def zipf(rng: np.random.Generator, values: int, size: int) -> np.ndarray:
    """Ranks from 0, each about as likely as one over the rank."""
    return ((values + 1.0) ** rng.random(size)).astype(np.int64) - 1


def click_lines() -> Iterator[str]:
    """Counts and hashed codes with empty cells among them, as in Criteo's logs. Clicks follow both."""
    rng, columns, log_odds = np.random.default_rng(3), {}, np.full(CLICK_ROWS, -1.2)
    for number in range(COUNTS):
        counts = rng.lognormal(number % 4, 1.2, CLICK_ROWS).astype(np.int64)
        log_odds += 0.15 * rng.normal() * (np.log1p(counts) - np.log1p(counts).mean())
        columns[f"I{number + 1}"] = pd.Series(counts.astype(str)).mask(rng.random(CLICK_ROWS) < 0.1 * (number % 3))
    for number, values in enumerate(rng.permutation(CODES).tolist()):
        ranks = zipf(rng, values, CLICK_ROWS)
        log_odds += 0.3 * rng.normal(size=4096)[ranks % 4096]
        codes = pd.Series((ranks + 10**8 * number + 1) * 2_654_435_761 % 2**32).map("{:08x}".format)
        columns[f"C{number + 1}"] = codes.mask(rng.random(CLICK_ROWS) < 0.1 * (number % 4 == 0))
    clicks = rng.random(CLICK_ROWS) < 1 / (1 + np.exp(-log_odds))
    yield pd.DataFrame({**columns, "click": clicks.astype(int)}).to_csv(index=False)


def review_lines() -> Iterator[str]:
    """Sentences of made-up words, with capitals, commas and quotes. The commoner a word is, the shorter."""
    rng, count = np.random.default_rng(4), 25_000
    letters = np.array(list("etaoinshrdlcumwfgypbvk"))
    lengths = np.clip(np.log2(np.arange(count) + 2) * 0.55 + rng.normal(size=count), 1, 14).astype(int)
    words, mood = np.array(["".join(rng.choice(letters, length)) for length in lengths]), rng.normal(size=count)
    reviews, labels = [], []
    for _ in range(REVIEW_ROWS):
        sentences = [zipf(rng, count, 3 + rng.geometric(0.12)) for _ in range(rng.integers(1, 6))]
        ends = rng.choice([".", ".", "!", ","], len(sentences))
        spelled = (" ".join(words[ranks]).capitalize() for ranks in sentences)
        reviews.append(" ".join(map(str.__add__, spelled, ends)))
        labels.append(int(mood[np.concatenate(sentences)].sum() + rng.normal() > 0))
    yield pd.DataFrame({"review": reviews, "positive": labels}).to_csv(index=False)


def repeated(table: Path, times: int, folder: Path) -> Path:
    header, rows = table.read_text().split("\n", 1)
    return cached(folder / f"{table.stem}-{times}-times.csv", lambda: [f"{header}\n", *[rows] * times])


def records(table: Path) -> Iterator[dict[str, str]]:
    with table.open(newline="") as rows:
        yield from ({name: cell for name, cell in row.items() if cell} for row in csv.DictReader(rows))


def clicks_as_vw(table: Path) -> Path:
    def line(row: dict[str, str]) -> str:
        label = 2 * int(row.pop("click")) - 1
        features = (f"{name}:{cell}" if name[0] == "I" else f"{name}={cell}" for name, cell in row.items())
        return f"{label} | {' '.join(features)}\n"

    return cached(table.with_suffix(".vw"), lambda: map(line, records(table)))


def reviews_as_vw(table: Path) -> Path:
    """The words are split and in lower case already, which spares Vowpal Wabbit that work."""

    def line(row: dict[str, str]) -> str:
        *text, label = row.values()
        words = re.findall(r"[^\W_]+", " ".join(text).lower())
        return f"{2 * int(label) - 1} | {' '.join(words)}\n"

    return cached(table.with_suffix(".vw"), lambda: map(line, records(table)))


def clicks_as_json_lines(table: Path) -> Path:
    def line(row: dict[str, str]) -> str:
        return json.dumps({name: cell if name[0] == "C" else int(cell) for name, cell in row.items()}) + "\n"

    return cached(table.with_suffix(".jsonl"), lambda: map(line, records(table)))


def clicks_as_parquet(table: Path) -> Path:
    path = table.with_suffix(".parquet")
    if not path.exists():
        pd.read_csv(table, dtype={f"C{number + 1}": str for number in range(len(CODES))}).to_parquet(path)
    return path


def quoted(table: Path) -> Path:
    """As R writes it: every cell that is not a number or empty has quotes."""

    def lines() -> Iterator[str]:
        with table.open() as rows:
            yield from (re.sub(r"\b([0-9a-f]{8}|[A-Za-z]\w*)\b", r'"\1"', row) for row in rows)

    return cached(table.with_name(f"{table.stem}-quoted.csv"), lines)


def gzipped(path: Path) -> Path:
    packed = path.with_name(f"{path.name}.gz")
    if not packed.exists():
        with path.open("rb") as plain, gzip.open(packed, "wb", compresslevel=6) as out:
            shutil.copyfileobj(plain, out)
    return packed
