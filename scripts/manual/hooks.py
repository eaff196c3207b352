"""MkDocs hooks that add the generated pages: the API reference, the command reference and the changelog."""

import html
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from rich.text import Text
from typer.main import get_command

import tsevaluate as tse
from tsevaluate.cli.app import app

_CHANGELOG = Path(__file__).resolve().parents[2] / "CHANGELOG.md"
_PAGE_IN_A_DOCSTRING = re.compile(r"\bdocs/(?P<page>[\w-]+)\.md\b")
_PYTHON_TYPE = re.compile(r" <list\[\w+\]>")  # typer adds it to an argument that can be repeated
_LINK_UPWARDS = re.compile(r"(?<!!)\[(?P<words>[^]]+)\]\((?P<target>\.\./[^)]*)\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {
        "api-reference.md": "\n\n".join(api_reference()),
        "cli-reference.md": "\n\n".join(command_reference(get_command(app), "tsevaluate", heading="#")),
        "changelog.md": _CHANGELOG.read_text(encoding="utf-8").replace("](docs/", "]("),
    }
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """A link to the source works on GitHub. The site holds no source, so there only the link's words stay."""

    def within_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page.file.src_uri), link["target"]))
        return link["words"] if target.startswith("..") else link[0]

    return _LINK_UPWARDS.sub(within_site, markdown)


def on_page_content(content: str, page: Page, **_: Any) -> str:
    """Docstrings name a page of the manual by its path, which suits `help()`. In the reference, that becomes a link."""
    if page.file.src_uri not in ("api-reference.md", "cli-reference.md"):
        return content
    return _PAGE_IN_A_DOCSTRING.sub(r'<a href="\g<page>.html">\g<0></a>', content)


def api_reference() -> Iterator[str]:
    """An instruction to mkdocstrings for each public name, and for the keywords that functions share."""
    yield "# API reference"
    yield "Every name is under `import tsevaluate as tse`. The [overview](api.md) groups them by task."
    for name in sorted(set(tse.__all__) - {"__version__"}, key=str.lower):
        yield f"::: {getattr(tse, name).__module__}.{name}"
    yield "::: tsevaluate.keywords\n    options:\n      show_bases: true"


def command_reference(command: Any, name: str, heading: str = "##") -> Iterator[str]:
    """A command's help with a table for each group of its flags, and then the same for its subcommands."""
    yield f"{heading} `{name}`"
    yield _as_markdown(command.help)
    rows = defaultdict(list)
    for parameter in command.params:
        if entry := parameter.get_help_record(typer.Context(command)):
            usage, meaning = _PYTHON_TYPE.sub("", entry[0]), entry[1]
            group = parameter.rich_help_panel or f"{parameter.param_type_name.capitalize()}s"
            rows[group].append(f"| `{usage.replace('|', ', ')}` | {' '.join(_as_markdown(meaning).split())} |")
    for group, lines in rows.items():
        yield "\n".join([f"| {group} | Meaning |", "| --- | --- |", *lines])
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from command_reference(inner, f"{name} {inner_name}")


def _as_markdown(help_text: str | None) -> str:
    """Help is written in rich's markup."""
    return html.escape(Text.from_markup(help_text or "").plain, quote=False).replace("|", "\\|")
