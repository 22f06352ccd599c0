"""The C library and the toolbox, each installed once as its page says, and a browser."""

import os
import shutil
from pathlib import Path

import pytest

from bindings import BUILT, ROOT, code_blocks, octave_command, require, run


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A source tree in which the library is already built."""
    assert (BUILT / "libonlearn_c.a").exists(), "run `cargo build --release --workspace` first"
    tree = tmp_path_factory.mktemp("source") / "on learn"
    shutil.copytree(ROOT / "matlab", tree / "matlab", ignore=shutil.ignore_patterns("*.mex*"))
    shutil.copytree(ROOT / "scripts", tree / "scripts")
    for name in ["Cargo.toml", "crates", "data"]:
        (tree / name).symlink_to(ROOT / name)
    (tree / "target").mkdir()
    (tree / "target" / "release").symlink_to(BUILT)
    return tree


@pytest.fixture(scope="session")
def user(tmp_path_factory):
    """An environment with a home of its own, whose cargo does nothing."""
    home = tmp_path_factory.mktemp("home")
    (home / "cargo").symlink_to(shutil.which("true"))
    return os.environ | {"HOME": str(home), "PATH": f"{home}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="session")
def prefix(checkout, user):
    run("sh", "-ec", code_blocks("reference/c.md", "sh")[0], cwd=checkout, env=user)
    return Path(user["HOME"]) / ".local"


@pytest.fixture(scope="session")
def toolbox(checkout, user):
    require("octave-cli", "mkoctfile")
    run(
        "octave-cli",
        "--norc",
        "--no-history",
        "--eval",
        code_blocks("reference/matlab.md", "matlab")[0],
        cwd=checkout,
        env=user,
    )
    return checkout / "matlab"


@pytest.fixture
def octave(toolbox, tmp_path):
    """Runs code in Octave, in the test's own folder, and returns what it printed."""
    return lambda code: run(*octave_command(toolbox, code), cwd=tmp_path)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright for Python")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("the browser tests need chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
