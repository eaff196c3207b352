"""A report on a live forecast, in each format."""

from tsevaluate.decision.results.monitoring import MonitorRecord
from tsevaluate.report import terminal
from tsevaluate.report.content.monitoring import monitoring_outline
from tsevaluate.report.text import printable


def monitoring_line(record: MonitorRecord) -> str:
    return printable(f"{monitoring_outline(record).summary.status.upper()}: {record.headline}.")


def monitoring_text(record: MonitorRecord, width: int = 80, verbose: bool = False, lines_after: int = 0) -> str:
    """Unless `verbose`, it leaves room for `lines_after` more lines within the terminal's limit."""
    report = monitoring_outline(record)
    lines = [terminal.encodable(monitoring_line(record)), *terminal.wrapped(f"Tested on {report.summary.scope}", width)]
    if verbose:
        return "\n".join([*lines, *(line for exhibit in report.exhibits for line in terminal.titled(exhibit, width))])
    watches, *others = report.exhibits
    lines += terminal.titled(watches, width)
    return "\n".join(terminal.fitted(lines, others[:1], others[1:], width, terminal.MOST_LINES - lines_after))


def show_monitoring(record: MonitorRecord, verbose: bool = False, lines_after: int = 0) -> None:
    print(monitoring_text(record, terminal.terminal_width(), verbose, lines_after))


def monitoring_markdown(record: MonitorRecord) -> str:
    from tsevaluate.report.markdown import as_markdown

    return as_markdown(monitoring_outline(record))


def monitoring_page(record: MonitorRecord, for_notebook: bool = False) -> str:
    from tsevaluate.report.html import render

    return render("notebook.html" if for_notebook else "report.html", monitoring_outline(record))
