"""Every example in the manual runs, in order, in an empty folder for each page."""

import os
import re

import pytest

import tsevaluate as tse
from scripts.manual.examples import BLOCK, PAGES, ROOT, has_examples, run_examples
from tsevaluate.cli import status

VERDICT = re.compile(r"\b(?:accept|reject|inconclusive|alert)\b|exit status \d", re.IGNORECASE)


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)], ids=page_name)
def test_a_pages_examples_run_and_reach_the_verdicts_that_it_shows(page, tmp_path, monkeypatch):
    """A command may fail only where the page shows its error. `scripts.manual.refresh` renews what a page shows."""
    monkeypatch.chdir(tmp_path)
    for example in run_examples(page):
        expected = (status.BAD_INPUT,) if example.shown.startswith("Error") else (0, 3, 4)
        assert example.status in expected, f"{example.code}\n{example.printed}"
        if example.shown:
            assert VERDICT.findall(example.printed) == VERDICT.findall(example.shown), example.code
        if example.shown.startswith(("ACCEPT", "REJECT", "INCONCLUSIVE")):
            assert example.printed.split()[:12] == example.shown.split()[:12], example.code


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)# ]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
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
