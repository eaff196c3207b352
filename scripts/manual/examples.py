"""Run the examples on a page of the manual, in order, in the current folder.

The language of a fenced block says what it is:

- `python` is run, and all the blocks of a page share their names.
- `output` shows what the Python block before it prints.
- `console` holds commands that start with `$ `, each followed by what it prints, or by nothing.
- A block with `title="NAME"` is saved as that file. Any other block is only read.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<text>.*?)^```$', re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
_TERMINAL_WIDTH = 80


@dataclass(frozen=True)
class Example:
    """An example that has been run, and what the page shows as its output, from the character `start` on."""

    code: str
    printed: str
    shown: str
    start: int
    status: int = 0


def has_examples(page: Path) -> bool:
    return any(block["language"] in ("python", "console") for block in BLOCK.finditer(page.read_text(encoding="utf-8")))


def run_examples(page: Path) -> Iterator[Example]:
    """Run every example. Yield each command, and each Python block whose output the page shows."""
    names = {"__name__": "example"}
    code = printed = ""
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["file"]:
            Path(block["file"]).parent.mkdir(parents=True, exist_ok=True)
            Path(block["file"]).write_text(block["text"], encoding="utf-8")
        elif block["language"] == "python":
            code = block["text"]
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(code, page.name, "exec"), names)
            printed = output.getvalue()
        elif block["language"] == "output":
            yield Example(code, printed, block["text"], block.start("text"))
        elif block["language"] == "console":
            for line in _COMMAND.finditer(block["text"]):
                done = _run_command(line["command"])
                start = block.start("text") + line.start("shown")
                yield Example(line["command"], done.stdout + done.stderr, line["shown"], start, done.returncode)


def _run_command(command: str) -> subprocess.CompletedProcess[str]:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "COLUMNS": str(_TERMINAL_WIDTH)}
    return subprocess.run(command, shell=True, capture_output=True, text=True, env=environment)
