"""The examples in the README, the manual and the docstrings run."""

import doctest
import re
import shutil

import matplotlib
import pytest

import onlearn
import onlearn.river
from samples import DATA, ROOT

matplotlib.use("agg")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


ALL_PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
# Those of the server's page need a server, and `tests/serve` runs them.
PAGES = [page for page in ALL_PAGES if examples(page) and page.name != "serve.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_turn(page, tmp_path, monkeypatch):
    shutil.copytree(DATA, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize(
    "item", [onlearn.Bandit, onlearn.Classifier, onlearn.Regressor, onlearn.Update, onlearn.river.Classifier]
)
def test_docstrings(item):
    test = doctest.DocTestParser().get_doctest(item.__doc__, {item.__name__: item}, item.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0 == failed


def test_the_manual_names_all_that_is_public():
    manual = (ROOT / "docs" / "python.md").read_text()
    assert [name for name in onlearn.__all__ if name not in manual] == []
