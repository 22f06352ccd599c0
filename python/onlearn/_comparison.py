"""What `compare` found, as a DataFrame, a plot, a notebook view and text."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from onlearn import _native
from onlearn._errors import UsageError
from onlearn._notebook import new_axes, notebook_view

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Comparison:
    """Learners side by side on one data set. It prints as a table. `text` is what `to_json` returned."""

    __module__ = "onlearn"

    def __init__(self, text: str) -> None:
        self._text = text
        self._best, self._error = _native.verdict(text)

    @property
    def best(self) -> str | None:
        """The name of the online learner with the lowest mean error."""
        return self._best

    @property
    def results(self) -> list[dict[str, Any]]:
        """For each learner that finished: its `algorithm`, its `params`, each measure, and its `curve`."""
        return list(json.loads(self._text)["results"])

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each learner, with the mean and the deviation of each measure."""
        import pandas as pd

        rows, whole = [], json.loads(self._text)
        for result in whole["results"]:
            row = {"algorithm": result["algorithm"]}
            for measure in (name for name, value in result.items() if isinstance(value, dict) and "values" in value):
                row |= {measure: result[measure]["mean"], f"{measure}_std": result[measure]["std"]}
            row |= {"alarms": result.get("alarms", [])} if whole["in_order"] else {}
            rows.append(row | {name: result.get(name) for name in ("tied_with_best", "params")})
        return pd.DataFrame(rows).set_index("algorithm")

    def plot(self, measure: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draws a measure against the rows seen, with a band of one deviation. The default is the error.

        A measure is a column of `to_pandas`, such as `window_error`, `kappa` or `seconds`. A triangle marks an alarm.
        """
        measure = measure or self._error
        curves = {result["algorithm"]: result["curve"] for result in self.results}
        alarms = {result["algorithm"]: result.get("alarms") for result in self.results}
        measured = sorted({name for curve in curves.values() for name in curve["std"]})
        if measure not in measured:
            raise UsageError(f"no learner has the measure {measure!r}; there are {', '.join(measured)}")
        ax = ax or new_axes()
        lines: list[Any] = []
        names = []
        for name, curve in curves.items():
            if measure in curve["std"]:
                mean, std = np.array(curve[measure]), np.array(curve["std"][measure])
                # The colours repeat after ten.
                lines += ax.plot(curve["rows"], mean, linestyle=("-", "--", ":", "-.")[len(lines) // 10 % 4])
                ax.fill_between(curve["rows"], mean - std, mean + std, color=lines[-1].get_color(), alpha=0.1, lw=0)
                if rows := alarms[name]:
                    ax.scatter(rows, np.interp(rows, curve["rows"], mean), marker="^", color=lines[-1].get_color())
                names.append(name.replace("$", r"\$"))
        ax.set(xlabel="rows", ylabel=measure.replace("_", " "))
        ax.legend(lines, names, ncols=1 + len(lines) // 9, fontsize="small")
        return ax

    def to_json(self) -> str:
        """What `onlearn compare --json` prints."""
        return self._text

    def to_html(self) -> str:
        """The report: one page with the table and the figures, which loads nothing."""
        return _native.render(self._text, "html")

    def to_csv(self) -> str:
        """The table as CSV, with every digit."""
        return _native.render(self._text, "csv")

    def to_markdown(self) -> str:
        """The table as Markdown."""
        return _native.render(self._text, "markdown")

    def to_latex(self) -> str:
        """The table as LaTeX, for the `booktabs` and `graphicx` packages."""
        return _native.render(self._text, "latex")

    def __repr__(self) -> str:
        return _native.render(self._text, "text").rstrip()

    def _repr_html_(self) -> str:
        return notebook_view(repr(self), _native.figures(self._text))

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (self._text,)
