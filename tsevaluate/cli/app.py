"""The commands, and what becomes of bad input. Each command imports what it needs when it runs."""

import errno
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from tsevaluate.cli import backtest, batch, compare, demo, inspect, monitor, plot, policy, research, score, verify
from tsevaluate.cli.output import say
from tsevaluate.cli.status import BAD_INPUT
from tsevaluate.errors import InputError
from tsevaluate.version import __version__

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENAMETOOLONG)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="rich")
app.command("demo")(demo.demo)
app.command("compare")(compare.compare)
app.command("monitor")(monitor.monitor)
app.command("score")(score.score)
app.command("plot")(plot.plot)
app.command("backtest")(backtest.backtest)
app.command("inspect")(inspect.inspect)
app.command("batch")(batch.batch)
app.add_typer(policy.app, name="policy")
app.command("verify")(verify.verify)
app.command("signal")(research.signal)
app.command("spanning")(research.spanning)
app.command("var")(research.var)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Should this forecast replace the one we use?

    Exit status: 0 accept, 2 bad input, 3 reject or an alert, 4 inconclusive. 1 is a crash, never a verdict.
    """


def run(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="tsevaluate")
    except InputError as error:
        from tsevaluate.spelling import with_flags

        say(f"Error: {with_flags(error.as_written, sys.argv[1:] if arguments is None else arguments)}", err=True)
        sys.exit(BAD_INPUT)
    except OSError as error:  # such as a full disk under temporary files
        if error.errno not in _UNWRITABLE:
            raise
        say(f"Error: {error.filename or 'A file'} could not be used: {error.strerror}.", err=True)
        sys.exit(BAD_INPUT)
