"""`ant eval`."""

from typing import Annotated

import typer

from ant_cli.cli.options import Yes, with_options
from ant_cli.commands.evals.flags import (
    DEFAULT_JUDGE_MODEL,
    DEFAULT_SESSIONS_AT_ONCE,
    MAX_SESSIONS_AT_ONCE,
    EvalFlags,
)
from ant_cli.commands.options import Options

app = typer.Typer()


@app.command("eval", epilog="Example: ant eval --against deployed --max-cost 5")
@with_options(("text", "json", "markdown", "junit"))
def evaluate(
    options: Options,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Cases, or folders of them. By default evals/."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="deployed|DIR", help="Compare with what is applied, or with an earlier eval."),
    ] = None,
    deployed: Annotated[bool, typer.Option("--deployed", help="Run what is applied, not the files.")] = False,
    regrade: Annotated[
        str | None, typer.Option(metavar="DIR", help="Check an earlier eval's runs again. No session starts.")
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="DIR", help="Carry on an eval that was killed or stopped.")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only cases with this tag. Repeatable.")
    ] = None,
    runs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Run each case this often.")] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=MAX_SESSIONS_AT_ONCE, metavar="N", help="Sessions at once.")
    ] = DEFAULT_SESSIONS_AT_ONCE,
    max_cost: Annotated[
        str | None, typer.Option(metavar="DOLLARS", help="Start a run only while this covers its budget.")
    ] = None,
    judge_model: Annotated[
        str | None, typer.Option(metavar="ID", help=f"For `judge` checks. By default {DEFAULT_JUDGE_MODEL}.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new folder for the results, in place of .ant/evals/.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the cases and show the most that they can cost.")
    ] = False,
    yes: Yes = False,
) -> int:
    """Run test cases against your agents, and check what they did.

    The files are tried as a draft, so nothing that is deployed changes. A case can run local commands.
    """
    from ant_cli.commands.evals.evaluate import evaluate

    flags = EvalFlags(
        paths=paths or (),
        tags=tag or (),
        runs=runs,
        deployed=deployed,
        against=against,
        regrade=regrade,
        resume=resume,
        concurrency=concurrency,
        max_cost=max_cost,
        judge_model=judge_model,
        out=out,
        dry_run=dry_run,
        yes=yes,
    )
    return evaluate(options, flags)
