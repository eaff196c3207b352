"""Every example in the manual runs, in order, in an empty folder for each page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tsevaluate as tse

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def run_commands(text):
    """Any verdict will do, unless the page shows one. A command may fail only where the page shows its error."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        done = subprocess.run(command, shell=True, capture_output=True, text=True, env={**os.environ, "PATH": path})
        assert done.returncode in ((2,) if shown.startswith("Error") else (0, 3, 4)), f"{command}\n{done.stderr}"
        if shown.startswith(("ACCEPT", "REJECT", "INCONCLUSIVE")):
            assert done.stdout.split()[:12] == shown.split()[:12], command


@pytest.mark.parametrize(
    "page", [p for p in PAGES if {"python", "console"} & {kind for kind, _, _ in blocks(p)}], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for kind, title, text in blocks(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "console":
            run_commands(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in tse.__all__ if f"`{name}" not in page] == []


def test_the_command_line_page_names_every_flag():
    from typer.main import get_command

    from tsevaluate.cli.app import app

    def flags(command):
        yield from (flag for parameter in command.params for flag in parameter.opts if flag.startswith("--"))
        for inner in getattr(command, "commands", {}).values():
            yield from flags(inner)

    page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    assert sorted({flag for flag in flags(get_command(app)) if flag not in page}) == []


@pytest.mark.parametrize("notebook", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs(notebook, tmp_path):
    if not os.environ.get("TSEVALUATE_REQUIRE_DATA"):
        pytest.importorskip("nbclient")
    import nbclient
    import nbformat

    book = nbformat.read(notebook, as_version=4)
    nbclient.NotebookClient(book, timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert any(cell.get("outputs") for cell in book.cells)
