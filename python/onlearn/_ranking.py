"""What `compare` found on several data sets."""

import json
from collections.abc import Iterable
from typing import Any

from onlearn import _native
from onlearn._comparison import Comparison


class Ranking:
    """A comparison on each data set, and the learners' mean ranks over them. It prints as their tables."""

    __module__ = "onlearn"

    def __init__(self, comparisons: Iterable[Comparison]) -> None:
        self.comparisons = list(comparisons)

    @property
    def ranks(self) -> list[dict[str, Any]]:
        """For each learner, the best first: its `algorithm`, `mean_rank`, `ranks`, `p_value` and `tied_with_best`."""
        return list(json.loads(self.to_json())["ranks"])

    @property
    def best(self) -> str | None:
        """The name of the online learner with the lowest mean rank."""
        return next((str(rank["algorithm"]) for rank in self.ranks), None)

    def to_json(self) -> str:
        """What `onlearn compare --json` prints."""
        return self._render("json")

    def to_html(self) -> str:
        """The report: one page with the tables and the figures, which loads nothing."""
        return self._render("html")

    def to_csv(self) -> str:
        """The tables as CSV, with every digit."""
        return self._render("csv")

    def to_markdown(self) -> str:
        """The tables as Markdown."""
        return self._render("markdown")

    def to_latex(self) -> str:
        """The tables as LaTeX, for the `booktabs` and `graphicx` packages."""
        return self._render("latex")

    def __repr__(self) -> str:
        return self._render("text").rstrip()

    def _render(self, form: str) -> str:
        return _native.render_ranking([comparison.to_json() for comparison in self.comparisons], form)
