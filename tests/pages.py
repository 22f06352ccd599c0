"""Runs a page of the manual as a reader would, and checks the output that it shows.

An `output` block holds what the block before it prints. With UPDATE_DOCS=1 it is rewritten, and so is any
figure that the page both makes and shows.
"""

import contextlib
import difflib
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import matplotlib

from bindings import BUILT, DATA, ROOT

matplotlib.use("agg")

DOCS = ROOT / "docs"
PAGES = sorted([ROOT / "README.md", *DOCS.rglob("*.md")])
UPDATES = "UPDATE_DOCS" in os.environ
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```output\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def shell(script):
    environment = os.environ | {"PATH": f"{BUILT}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(["bash", "-ec", script], env=environment, timeout=120, **merged)
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def assert_alike(found, shown):
    """Times differ from run to run, and processors round differently, so numbers and a few words may differ."""
    found_words, shown_words = (re.sub(r"-?\d[\d.,e-]*", "0", text).split() for text in (found, shown))
    assert difflib.SequenceMatcher(None, found_words, shown_words, autojunk=False).ratio() > 0.85, found


def follow(page, folder, adapt=lambda code: code):
    """Runs the page's blocks in turn in `folder`. `adapt` may change one, or return None to pass over it."""
    shutil.copytree(DATA, folder / "data", dirs_exist_ok=True)
    names = {}

    def run(block):
        language, code, shown = block.groups()
        if (code := adapt(code)) is None:
            return block[0]
        found = shell(code) if language == "sh" else python(code, names)
        if shown is None:
            return block[0]
        if not UPDATES:
            assert_alike(found, shown)
        return block[0][: block.start(3) - block.start()] + found.rstrip("\n") + "\n```\n"

    with contextlib.chdir(folder):
        text = BLOCK.sub(run, page.read_text())
    if UPDATES:
        page.write_text(text)
        for figure in re.findall(r"!\[.*?\]\((.*?)\)", text):
            if (made := folder / Path(figure).name).exists():
                shutil.copy(made, page.parent / figure)
