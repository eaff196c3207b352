"""A report on a live forecast, in each format."""

from tsevaluate.decision.results.monitoring import MonitorRecord
from tsevaluate.report import terminal
from tsevaluate.report.blocks import Exhibit
from tsevaluate.report.content.monitoring import scope, sections, status
from tsevaluate.report.text import printable

_MOST_ROWS = 50  # of a table in Markdown


def monitoring_line(record: MonitorRecord) -> str:
    return printable(f"{status(record).upper()}: {record.headline}.")


def monitoring_text(record: MonitorRecord, width: int = 80) -> str:
    lines = [terminal.encodable(monitoring_line(record)), *terminal.wrapped(f"Tested on {scope(record)}", width)]
    for exhibit in _tables(record):
        lines += ["", *terminal.wrapped(exhibit.title, width), *terminal.exhibit_lines(exhibit, width)]
    return "\n".join(lines)


def show_monitoring(record: MonitorRecord) -> None:
    print(monitoring_text(record, terminal.terminal_width()))


def monitoring_markdown(record: MonitorRecord) -> str:
    from tsevaluate.report.markdown import escaped, exhibit_paragraphs

    opening = [f"## {status(record)}: {escaped(record.headline)}", escaped(f"Tested on {scope(record)}")]
    body = [paragraph for exhibit in _tables(record) for paragraph in exhibit_paragraphs(exhibit, _MOST_ROWS)]
    return "\n\n".join(filter(None, [*opening, *body])) + "\n"


def monitoring_page(record: MonitorRecord) -> str:
    from tsevaluate.report.html import environment

    template = environment().get_template("monitoring.html")
    return template.render(record=record, sections=sections(record), status=status(record), scope=scope(record)) + "\n"


def _tables(record: MonitorRecord) -> list[Exhibit]:
    return [exhibit for section in sections(record) for exhibit in section.exhibits if exhibit.form != "data"]
