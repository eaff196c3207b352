"""Put a benchmark's table in its place in the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, section: str, markdown: str) -> None:
    """Replace what stands between `<!-- section -->` and `<!-- /section -->`, or add the section at the end."""
    path = DOCS / page
    text = path.read_text(encoding="utf-8")
    block = f"<!-- {section} -->\n{markdown}\n<!-- /{section} -->"
    text, found = re.subn(f"<!-- {section} -->.*?<!-- /{section} -->", lambda _: block, text, flags=re.DOTALL)
    path.write_text(text if found else f"{text}\n{block}\n", encoding="utf-8")
