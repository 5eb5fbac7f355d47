"""`ant eval`."""

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Group, bundle, number, option, switch
from ant_cli.commands.evals import evaluate as steps
from ant_cli.commands.evals.flags import (
    DEFAULT_JUDGE_MODEL,
    DEFAULT_SESSIONS_AT_ONCE,
    MAX_SESSIONS_AT_ONCE,
    EvalFlags,
)
from ant_cli.commands.exits import ExitCode

commands = Group()

_eval_flags = bundle(
    "options",
    EvalFlags,
    flags.paths("Cases, or folders of them. By default evals/."),
    option(
        "--against", metavar="deployed|DIR", help="Compare with what is applied, or with an earlier eval."
    ),
    switch("--deployed", help="Run what is applied, not the files."),
    option("--regrade", metavar="DIR", help="Check an earlier eval's runs again. No session starts."),
    option("--resume", metavar="DIR", help="Carry on an eval that was killed or stopped."),
    option("--tag", "tags", metavar="NAME", multiple=True, help="Only cases with this tag."),
    number("--runs", help="Run each case this often."),
    number(
        "--concurrency", most=MAX_SESSIONS_AT_ONCE, default=DEFAULT_SESSIONS_AT_ONCE, help="Sessions at once."
    ),
    option("--max-cost", metavar="DOLLARS", help="The most to spend, on sessions and the judge."),
    option("--judge-model", metavar="ID", help=f"For `judge` checks. By default {DEFAULT_JUDGE_MODEL}."),
    option("--out", metavar="DIR", help="A new folder for the results, in place of .ant/evals/."),
    switch("--dry-run", help="Check the cases and show the most that they can cost."),
    flags.yes,
)


@commands.command(
    "eval", example="ant eval --against deployed --max-cost 5", formats=("text", "json", "markdown", "junit")
)
@_eval_flags
def evaluate(cli: Invocation, options: EvalFlags) -> ExitCode:
    """The files are tried as a draft, so nothing that is deployed changes. A case can run local commands."""
    return steps.evaluate(cli.options, options)
