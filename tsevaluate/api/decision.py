"""`Decision`: a verdict with its evidence, ready to print or save."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tsevaluate.api.loading import input_files, is_pandas
from tsevaluate.api.reproducing import note_inputs
from tsevaluate.api.settings import DATA
from tsevaluate.data.forecasts import Forecasts
from tsevaluate.decision.results.record import Record, Verdict, as_saved, from_json, to_json
from tsevaluate.errors import InputError, unknown
from tsevaluate.io.readers.text import read_text
from tsevaluate.io.writing import PathLike, write_whole
from tsevaluate.report import spreadsheet
from tsevaluate.report.blocks import Exhibit
from tsevaluate.report.content.outline import outline
from tsevaluate.report.terminal import decision_text, verdict_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
_SPREADSHEETS = (".xlsx", ".csv")
_MOST_BYTES = 200_000_000  # of a saved record, which is enough for a million series


@dataclass(frozen=True, repr=False)
class Decision:
    """What `compare` found: a verdict with its evidence. `Decision.load` opens one that was saved as JSON.

    Parameters
    ----------
    record : Record
        All that was found: see docs/record.md.
    inputs : tuple of str
        The files that it was made from, which `save` will not overwrite.
    pandas : bool
        Whether its tables are pandas frames. Otherwise they are polars.

    Examples
    --------
    >>> import tsevaluate as tse
    >>> decision = tse.compare(tse.simulated_demand()[0], incumbent="v1")
    >>> decision.verdict, decision.recommended
    ('accept', 'v2')
    """

    record: Record
    inputs: tuple[str, ...] = ()
    pandas: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, record: Record, source: Any, loading: Mapping[str, Any], policy: Any) -> "Decision":
        """The record passes through JSON here, so that a decision is the same before and after it is saved."""
        note_inputs(record, source, loading, policy)
        named = (policy, record.policy.get("inventory", {}).get("start"))
        paths = [own for own in named if isinstance(own, str | os.PathLike)]
        inputs = input_files(source, *map(loading.get, DATA), *paths)
        pandas = source.pandas if isinstance(source, Forecasts) else is_pandas(source)
        return cls(as_saved(record), inputs, pandas)

    @classmethod
    def load(cls, path: PathLike) -> "Decision":
        """A decision that was saved as JSON."""
        return cls(from_json(read_text(path, most=_MOST_BYTES), os.fspath(path)))

    @property
    def verdict(self) -> Verdict:
        """One of "accept", "reject" and "inconclusive"."""
        return self.record.verdict

    @property
    def selected(self) -> str | None:
        """The accepted model's name, or None."""
        return self.record.selected

    @property
    def recommended(self) -> str | None:
        """The model to use from now on: a candidate, the incumbent or a baseline."""
        return self.record.recommended

    @property
    def reason(self) -> str:
        """Why, in a sentence or two."""
        return self.record.reason

    @property
    def segments(self) -> Any:
        """With `by`: a frame of each segment's verdict and the model to use in it. Otherwise None."""
        return self.table("verdicts") if self.record.by_segment else None

    @property
    def weights(self) -> Any:
        """With `combine`: a frame of the recommended or else the best combination's weights from now on."""
        return self.table("weights") if self.record.combinations else None

    def to_text(self, *, verbose: bool = False) -> str:
        """The verdict as the terminal shows it: at most 30 lines, or with `verbose` all the evidence."""
        return decision_text(self.record, verbose=verbose)

    def to_json(self) -> str:
        return to_json(self.record)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from tsevaluate.report.html import page

        return page(self.record)

    def to_markdown(self) -> str:
        """The report, for a pull request."""
        from tsevaluate.report.markdown import markdown

        return markdown(self.record)

    def tables(self) -> dict[str, Any]:
        """The report's tables by name, unrounded: pandas frames if the data came as pandas, and otherwise polars."""
        return {name: self._frame(rows) for name, rows in spreadsheet.tables(self.record).items()}

    def table(self, name: str = "leaderboard") -> Any:
        """One of `tables`.

        >>> from tsevaluate.api.examples import perishable_demo
        >>> perishable_demo().table("costs").row(0)
        ('Shortage cost', '4')
        """
        return self._frame(_named("table", name, spreadsheet.tables(self.record)))

    def figures(self) -> dict[str, "Figure"]:
        """The report's charts by name, as matplotlib figures."""
        from tsevaluate.report.figures import draw

        return {name: draw(exhibit) for name, exhibit in self._charted().items()}

    def figure(self, name: str = "leaderboard") -> "Figure":
        """One of `figures`."""
        from tsevaluate.report.figures import draw

        return draw(_named("chart", name, self._charted()))

    def save(self, path: PathLike, table: str | None = None) -> Path:
        """Write the decision in the format that the file's ending names: .html, .md, .json, .xlsx or .csv.

        A spreadsheet holds all of `tables`, or only the one that `table` names.
        """
        ending = Path(path).suffix.lower()
        texts = {".html": self.to_html, ".htm": self.to_html, ".md": self.to_markdown, ".json": self.to_json}
        if ending not in (*texts, *_SPREADSHEETS):
            raise InputError(f"{path}: {unknown('report format', ending, [*texts, *_SPREADSHEETS])}")
        if ending in texts:
            if table is not None:
                raise InputError(f"{path} holds the whole decision. For one table, name a .csv or .xlsx file.")
            return write_whole(path, texts[ending](), self.inputs)
        found = spreadsheet.tables(self.record)
        found = found if table is None else {table: _named("table", table, found)}
        if ending == ".xlsx":
            spreadsheet.refuse_long_sheet(path, max(map(len, found.values())))
            return write_whole(path, partial(spreadsheet.write_workbook, found), self.inputs)
        rows = spreadsheet.stacked(found) if table is None else found[table]
        return write_whole(path, partial(spreadsheet.write_csv, rows), self.inputs)

    def _charted(self) -> dict[str, Exhibit]:
        return {exhibit.name: exhibit for exhibit in outline(self.record).exhibits if exhibit.chart}

    def _frame(self, rows: spreadsheet.Rows) -> Any:
        frame = spreadsheet.frame(rows)
        return frame.to_pandas() if self.pandas else frame

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return verdict_line(self.record)

    def _repr_html_(self) -> str:
        from tsevaluate.report.html import fragment

        return fragment(self.record)


def _named(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise unknown(kind, name, known)
    return known[name]
