"""Data for the tests of the Python package, and its command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
DATA = ROOT / "data"


def command(*words, cwd=None):
    run = subprocess.run([sys.executable, "-m", "onlearn", *map(str, words)], cwd=cwd, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def command_json(*words):
    return json.loads(command(*words, "--json"))


def script(code, **options):
    """Runs code in a new interpreter, and returns what it printed."""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout


def bundled(name):
    frame = pd.read_csv(DATA / name)
    return frame.drop(columns="target"), frame["target"]


def blobs(rows=300, classes=2, features=5, seed=0):
    """Overlapping classes 0, 1, ... whose centres do not depend on the seed."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    return 1.5 * np.random.default_rng(99).normal(size=(classes, features))[y] + rng.normal(size=(rows, features)), y


def line(rows=300, features=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) * 10.0 ** np.arange(features) + 3
    return X, X @ 0.1 ** np.arange(features) + 5 + 0.1 * rng.normal(size=rows)


def orders(rows=400, seed=0):
    """A table with every kind of column, and missing cells."""
    rng = np.random.default_rng(seed)
    is_spam = rng.random(rows) < 0.4
    words = [f"word{number}" for number in range(50)]
    frame = pd.DataFrame(
        {
            "price": np.where(rng.random(rows) < 0.1, np.nan, (rng.normal(size=rows) + is_spam).round(3)),
            "city": np.where(rng.random(rows) < 0.5 * is_spam, "Lille", rng.choice(["Nice", "São Paulo"], rows)),
            "member": rng.random(rows) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=rows), unit="D"),
            "note": [" ".join([*rng.choice(words, 8), "free" if spam else "hello"]) for spam in is_spam],
        }
    )
    frame.loc[3, "city"] = None
    return frame, pd.Series(np.where(is_spam, "spam", "ham"), name="target")
