"""The same data and settings give the same mistakes from the command line, Rust, Python, C and Octave."""

import functools
import re
from dataclasses import dataclass

import pytest

from bindings import BUILT, C_EXAMPLE, DATA, compiled, onlearn, run


@dataclass(frozen=True)
class Case:
    algorithm: str
    task: str
    options: str

    @property
    def settings(self):
        return dict(option.split("=") for option in self.options.split())


CASES = [
    Case("scw1", "binary", "C=0.5 eta=0.8 scale=minmax"),
    Case("arow", "multiclass", "r=2 covariance=diagonal"),
    Case("pros-n-kons", "binary", "seed=3"),
    Case("krls", "multiclass", "budget=60"),
    Case("auto", "binary", ""),
    Case("auto", "multiclass", ""),
]
pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.algorithm}-{case.task}")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """LIBSVM data for each task, which every language can read."""
    binary = tmp_path_factory.mktemp("data") / "odd_digits.libsvm"
    rows = (DATA / "digits.libsvm").read_text().splitlines(keepends=True)
    binary.write_text("".join(f"{2 * (int(row[0]) % 2) - 1}{row[1:]}" for row in rows))
    return {"binary": binary, "multiclass": DATA / "digits.libsvm"}


@functools.cache
def from_the_command(case, file):
    flags = [
        f"--{name}={value}" if name in {"scale", "seed"} else f"-p{name}={value}"
        for name, value in case.settings.items()
    ]
    summary = onlearn("train", file, "-a", case.algorithm, *flags)
    assert summary["task"] == case.task
    assert 0 < summary["mistake_rate"] < summary["baseline_mistake_rate"]
    return summary["mistakes"]


@pytest.fixture
def file(case, files):
    return files[case.task]


@pytest.fixture
def expected(case, file):
    return from_the_command(case, file)


def mistakes(printed):
    return int(re.match(r"mistakes: (\d+)", printed)[1])


def test_rust(case, file, expected):
    example = BUILT / "examples" / "mistakes"
    if not example.exists():
        pytest.skip("the Rust example is not built; `cargo test --release --workspace` builds it")
    assert mistakes(run(example, file, case.algorithm, *case.options.split())) == expected


def test_python(case, file, expected):
    package = pytest.importorskip("onlearn")
    X, y = pytest.importorskip("sklearn.datasets").load_svmlight_file(str(file), zero_based=False)
    settings = {
        name: value if value.isalpha() else float(value) if "." in value else int(value)
        for name, value in case.settings.items()
    }
    assert (package.Classifier(case.algorithm, **settings).progressive(X, y) != y).sum() == expected


def test_c(case, file, expected, prefix, tmp_path):
    program = compiled(C_EXAMPLE, prefix, tmp_path / "classify")
    assert (
        mistakes(run(program, case.algorithm, case.task, case.options, tmp_path / "model.ol", input=file.read_text()))
        == expected
    )


def test_octave(case, file, expected, octave):
    fields = "".join(
        f"options.{name} = {repr(value) if value.isalpha() else value};" for name, value in case.settings.items()
    )
    printed = octave(f"""
        [Y, X] = ol_read('{file}');
        options = init_options('{case.algorithm}', numel(Y), '{case.task}');
        {fields}
        [~, result] = ol_train(Y, full(X), options);
        fprintf('mistakes: %d', result.err_count);
    """)
    assert mistakes(printed) == expected
