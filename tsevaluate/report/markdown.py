"""The report as Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator

from tsevaluate.decision.results.record import Record
from tsevaluate.report.batch_lines import VersionLine
from tsevaluate.report.blocks import Exhibit, Report, fewer
from tsevaluate.report.content.outline import outline
from tsevaluate.report.text import printable

_LONGEST_COMMENT = 65_000  # GitHub refuses one of over 65,536 characters
_ROWS_TO_TRY = (50, 12, 3)  # of each table, until the comment fits
_OPEN = ("criteria", "leaderboard", "exceptions")  # the sections that are not folded
_SIGNS = {"good": "✓ ", "bad": "✕ ", "unsure": "? "}
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_MARKUP = re.compile(
    r"[\\`*\[\]|~$#<>&]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is only an underscore
    r"|^[-+=](?!\d)"  # what would start a list
)
# GitHub makes mentions, links and emoji out of text that is already parsed. An invisible joiner breaks them up.
_LIVE = re.compile(r"@|#(?=\d)|:(?=//|[\w+-]+:(?<!\d:))|(?<=www)(?=\.)", re.IGNORECASE)


def escaped(text: str) -> str:
    r"""Text that renders as itself.

    >>> print(escaped("*v2* | <b> seasonal_naive"))
    \*v2\* \| &lt;b&gt; seasonal_naive
    """
    plain = _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable(text).strip())
    plain = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", plain)  # a number that would start a list
    return _LIVE.sub(lambda found: found[0] + "\u2060", plain)


def markdown(record: Record, line: VersionLine | None = None) -> str:
    """`line` is the record's place in a batch."""
    place = ""
    if line:
        place = f"[All versions](../index.html) / {escaped(line.dataset)} / {escaped(line.version)}"
        if line.out_of_date:
            place += ": **out of date**. This is its last record. The index says why."
    return as_markdown(outline(record), place)


def as_markdown(report: Report, place: str = "") -> str:
    for most in _ROWS_TO_TRY:
        text = "\n\n".join(filter(None, [place, *_paragraphs(report, most)])) + "\n"
        if len(text) <= _LONGEST_COMMENT:
            break
    return text


def _paragraphs(report: Report, most: int) -> Iterator[str]:
    summary = report.summary
    yield f"## {summary.status}: {escaped(summary.headline)}"
    yield escaped(summary.reason)
    yield "\n".join(f"- **{escaped(a.question)} {escaped(a.short)}.** {escaped(a.detail)}" for a in summary.answers)
    yield escaped(summary.outlook)
    yield escaped(f"{summary.title}. Tested on {summary.scope}")
    if summary.risks.rows:
        yield from exhibit_paragraphs(summary.risks, most)
    for section in report.sections:
        exhibits = [exhibit for exhibit in section.exhibits if exhibit.form != "data"]
        body = [paragraph for exhibit in exhibits for paragraph in exhibit_paragraphs(exhibit, most)]
        if section.key in _OPEN:
            yield from (f"### {section.title}", *body)
        elif body:
            yield from (f"<details><summary>{section.title}</summary>", *body, "</details>")


def exhibit_paragraphs(exhibit: Exhibit, most: int) -> Iterator[str]:
    whole = exhibit.form in ("facts", "list") or exhibit.key == "criteria"
    rows, rest = fewer(exhibit.rows, len(exhibit.rows) if whole else min(most, exhibit.at_once or most))
    yield f"#### {escaped(exhibit.title)}"
    yield escaped(exhibit.caption)
    if exhibit.form == "command":
        yield "    " + printable(rows[0].shown["Command"])  # indented, since a name could close a fence
    elif exhibit.form in ("facts", "list"):
        yield "\n".join("- " + escaped(": ".join(row.shown.values())) for row in rows)
    else:
        headings = exhibit.headings
        lines = [[escaped(h) for h in headings], ["--:" if exhibit.is_numeric(h) else "---" for h in headings]]
        for row in rows:
            first, *others = (escaped(row.shown[heading]) for heading in headings)
            lines.append([_SIGNS[row.tone] + first if exhibit.form == "checklist" else first, *others])
        yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    yield rest
