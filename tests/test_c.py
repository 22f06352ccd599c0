"""The C library, as installed."""

import os
import re
import shutil

import pytest

from bindings import BUILT, C_EXAMPLE, DATA, ROOT, code_blocks, compiled, onlearn, pkg_config, require, run

DIGITS = DATA / "digits.libsvm"
VALGRIND = [
    "valgrind",
    "--quiet",
    "--error-exitcode=9",
    "--leak-check=full",
    "--errors-for-leak-kinds=definite,indirect",
]


@pytest.fixture(scope="module")
def calls(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    onlearn("train", DATA / "phishing.csv", "-a", "arow", "--intercept", "-o", folder / "phishing.ol")
    return [compiled(ROOT / "tests" / "c" / "calls.c", prefix, folder / "calls"), folder / "phishing.ol"]


def test_every_call(calls, prefix, tmp_path):
    assert run(*calls, cwd=tmp_path).split() == pkg_config(prefix, "--modversion")


def test_every_call_under_valgrind(calls, tmp_path):
    require("valgrind")
    run(*VALGRIND, *calls, cwd=tmp_path)


@pytest.mark.parametrize("link", ["shared", "static"])
@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_example_agrees_with_the_command(prefix, tmp_path, language, link):
    program = compiled(C_EXAMPLE, prefix, tmp_path / "classify", language, link)
    printed = run(program, "pa1", "multiclass", "C=0.001", tmp_path / "model.ol", input=DIGITS.read_text())
    expected = [onlearn("train", DIGITS, "-a", "pa1", "-p", "C=0.001"), onlearn("test", tmp_path / "model.ol", DIGITS)]
    assert re.findall(r"\d+", printed) == [str(summary["mistakes"]) for summary in expected]
    assert (b"libonlearn." in program.read_bytes()) == (link == "shared")


@pytest.mark.parametrize(
    ("language", "link", "algorithm", "options"),
    [("c", "shared", "krls", "budget=20"), ("c++", "static", "arow", "covariance=shared scale=standard")],
)
def test_the_example_under_valgrind(prefix, tmp_path, language, link, algorithm, options):
    require("valgrind")
    program = compiled(C_EXAMPLE, prefix, tmp_path / "classify", language, link)
    rows = "".join(DIGITS.read_text().splitlines(keepends=True)[:300])
    run(*VALGRIND, program, algorithm, "multiclass", options, tmp_path / "model.ol", input=rows)


def test_the_page_runs(prefix, user, tmp_path):
    require("cc", "pkg-config")
    (tmp_path / "hello.c").write_text(code_blocks("reference/c.md", "c")[0])
    printed = run("sh", "-ec", "".join(code_blocks("reference/c.md", "sh")[1:]), cwd=tmp_path, env=user)
    assert printed == 2 * code_blocks("reference/c.md", "text")[0]


def test_the_headers_are_current(tmp_path):
    require("cbindgen")
    # cbindgen rewrites a header that it finds out of date, so it works on a copy.
    for folder in ["scripts", "matlab", "crates/onlearn-c"]:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.mex*"))
    run(tmp_path / "scripts" / "c-headers", "--verify")


def test_the_header_declares_what_the_library_exports(prefix):
    require("nm")
    declared = re.findall(r"(onlearn_\w+)\(", (prefix / "include" / "onlearn.h").read_text())
    exported = re.findall(r" T _?(\w+)", run("nm", "-g", prefix / "lib" / "libonlearn.so.0", "-D"))
    assert sorted(exported) == sorted([*declared, "onlearn_private_mex"])


def test_a_staged_install_names_the_final_prefix(tmp_path):
    install = [ROOT / "scripts" / "install-c", "--prefix=/opt/onlearn", "--from"]
    staged = os.environ | {"DESTDIR": str(tmp_path)}
    run(*install, tmp_path, env=staged, status=1)
    assert not list(tmp_path.iterdir())
    run(*install, BUILT, env=staged)
    assert (tmp_path / "opt/onlearn/lib/pkgconfig/onlearn.pc").read_text().startswith("prefix=/opt/onlearn\n")
