"""The Rust that the manual shows, built as crates of their own that know nothing but `onlearn`."""

import pytest

from bindings import BUILT, DATA, ROOT, code_blocks, run

SHOWN = [*code_blocks("../README.md", "rust"), *code_blocks("reference/rust.md", "rust")]


def built_and_run(source, folder, *arguments):
    (folder / "main.rs").write_text(source)
    (folder / "data").symlink_to(DATA)
    library = ["--extern", f"onlearn={BUILT / 'libonlearn.rlib'}", "-L", f"dependency={BUILT / 'deps'}"]
    run("rustc", "--edition=2024", "-Dwarnings", *library, "main.rs", cwd=folder)
    return run(folder / "main", *arguments, cwd=folder)


@pytest.mark.parametrize("source", SHOWN, ids=range(len(SHOWN)))
def test_an_example_runs(source, tmp_path):
    assert built_and_run(source, tmp_path).strip()


def test_a_rule_from_outside_joins_compare(tmp_path):
    source = (ROOT / "examples/custom-rule/src/main.rs").read_text()
    table = built_and_run(source, tmp_path, DATA / "phishing.csv")
    assert "logistic" in table
    assert "arow" in table
