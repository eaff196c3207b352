"""`tsevaluate policy`: write a policy, and lock it."""

import shlex
from typing import Annotated

import typer

from tsevaluate.cli.options import Files, Loading, grouped
from tsevaluate.cli.output import say

app = typer.Typer(no_args_is_help=True, help="Write a policy before you see results, and lock it.")


@app.command()
@grouped
def init(
    *,
    files: Files,
    output: Annotated[str, typer.Option(metavar="FILE", help="The policy to write.")] = "policy.toml",
    incumbent: Annotated[str | None, typer.Option(metavar="MODEL", help="By default, the oldest by name.")] = None,
    scheduled: Annotated[bool, typer.Option("--scheduled", help="For a job that runs again and again.")] = False,
    loading: Loading,
) -> None:
    """Write a commented policy that suits these files. It looks at no scores."""
    from tsevaluate.api.policies import write_policy

    write_policy(files, output, incumbent=incumbent, scheduled=scheduled, **loading)
    say(f"Wrote {output}. Edit it, then run: {shlex.join(['tsevaluate', 'policy', 'lock', output])}")


@app.command()
def lock(policy: Annotated[str, typer.Argument(metavar="POLICY")] = "policy.toml") -> None:
    """Record the policy's fingerprint and today's date beside it."""
    from tsevaluate.decision.rules.lock import lock_path, lock_policy

    seal = lock_policy(policy)
    say(f"Locked on {seal.date}, fingerprint {seal.fingerprint[:16]}. Keep {lock_path(policy)} with it.")
