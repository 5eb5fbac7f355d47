"""`ant eval`."""

from functools import partial

from ant_cli.cli import flags
from ant_cli.cli.exits import ExitCode, Stop
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import Group, bundle, number, option, switch
from ant_cli.evals.folder import REPORT
from ant_cli.evals.results import Verdict
from ant_cli.ops.evals.evaluate import EvalStarted, PreparedEval, prepare_eval
from ant_cli.ops.evals.execution import RoundStarted, RunGraded, RunStarted
from ant_cli.ops.evals.options import (
    DEFAULT_JUDGE_MODEL,
    DEFAULT_SESSIONS_AT_ONCE,
    MAX_SESSIONS_AT_ONCE,
    EvalOptions,
)
from ant_cli.ops.evals.regrade import PreparedRegrade, prepare_regrade
from ant_cli.ops.evals.results import Evaluated
from ant_cli.ops.evals.selection import secrets_for
from ant_cli.quantities import money
from ant_cli.views.evals.ceiling import regrade_price, show_ceiling, show_dry_run, show_regrade_dry_run
from ant_cli.views.evals.live import LiveProgress
from ant_cli.views.evals.page import report_page
from ant_cli.views.evals.reports import show_results
from ant_cli.views.plans.reports import change_lines

commands = Group()

_EXITS = {Verdict.PASS: ExitCode.DONE, Verdict.FAIL: ExitCode.UNSATISFIED, Verdict.NONE: ExitCode.TURN_FAILED}

_eval_flags = bundle(
    "options",
    EvalOptions,
    flags.paths("Cases, or folders of them. By default all."),
    option(
        "--against", metavar="deployed|DIR", help="Compare with what is applied, or with an earlier eval."
    ),
    switch("--deployed", help="Run what is applied, not the files."),
    option("--regrade", metavar="DIR", help="Check an earlier eval's runs again. No session starts."),
    option("--resume", metavar="DIR", help="Carry on an eval that was killed or stopped."),
    option("--tag", "tags", metavar="NAME", multiple=True, help="Only cases with this tag."),
    option("--case", "cases", metavar="GLOB", multiple=True, help="Only cases or rows of this name."),
    option("--failed", metavar="DIR", help="Only the cases that did not pass in an earlier eval."),
    option("--pass-rate", metavar="SHARE", type=float, help="Pass if this share of cases does, such as 0.9."),
    number("--runs", help="Run each case this often."),
    number(
        "--concurrency", most=MAX_SESSIONS_AT_ONCE, default=DEFAULT_SESSIONS_AT_ONCE, help="Sessions at once."
    ),
    option("--max-cost", metavar="DOLLARS", help="The most to spend, on sessions and the judge."),
    option("--judge-model", metavar="ID", help=f"For `judge` checks. By default {DEFAULT_JUDGE_MODEL}."),
    option("--out", metavar="DIR", help="A new folder for the results, in place of .ant/evals/."),
)


@commands.command(
    "eval", example="ant eval --against deployed --max-cost 5", formats=("text", "json", "markdown", "junit")
)
@_eval_flags
@switch("--dry-run", help="Check the cases and show the most that they can cost.")
@flags.yes
def evaluate(cli: Invocation, options: EvalOptions, dry_run: bool) -> ExitCode:
    """The files are tried as a draft, so nothing that is deployed changes. A case can run local commands."""
    if options.regrade:
        return _regrade(cli, cli.run(prepare_regrade(cli.checkout, options.regrade, options)), dry_run)
    prepared = cli.run(prepare_eval(cli.checkout, options))
    if dry_run:
        show_dry_run(cli.screen, prepared.ceiling)
        return ExitCode.DONE
    prepared.check_size()
    # Missing credentials come before the question.
    cli.checkout.connect()
    show_ceiling(cli.screen.err, prepared.ceiling)
    if prepared.ceiling.cents and not cli.options.local:
        cli.confirm(f"Spend up to {money(prepared.ceiling.cents)}?")
    return _run(cli, prepared)


def _run(cli: Invocation, prepared: PreparedEval) -> ExitCode:
    stop, ended = Stop(), list[Evaluated]()
    live = LiveProgress(cli.screen.err, [case.name for case in prepared.cases], lambda: bool(stop.code))

    def begin(started: EvalStarted) -> None:
        stop.last_words = started.last_words
        # Now, since a command that is killed cannot say what to resume.
        cli.screen.err.say(f"Results go to {cli.checkout.layout.relative(started.folder.path)}", "dim")

    async def until_signalled() -> None:
        async with live.shown(), stop.work():
            await prepared.run(partial(change_lines, verbose=False))

    cli.on(EvalStarted, begin)
    cli.on(RoundStarted, live.expect)
    cli.on(RunStarted, live.started)
    cli.on(RunGraded, live.finished)
    cli.on(Evaluated, ended.append)
    with stop.listening():
        try:
            cli.run(until_signalled())
        finally:
            code = _report(cli, ended[0]) if ended else ExitCode.ERROR
    return stop.code or code


def _regrade(cli: Invocation, prepared: PreparedRegrade, dry_run: bool) -> ExitCode:
    if dry_run:
        show_regrade_dry_run(cli.screen, prepared)
        return ExitCode.DONE
    if prepared.judge_api:
        cli.screen.err.say(regrade_price(prepared), "bold")
        cli.confirm(f"Spend up to {money(prepared.cents)}?")
    return _report(cli, cli.run(prepared.run()))


def _report(cli: Invocation, evaluated: Evaluated) -> ExitCode:
    results, folder = evaluated.results, evaluated.folder
    try:
        secrets = secrets_for(cli.checkout, evaluated.cases).values
        folder.save_report(report_page(results, evaluated.cases, folder, secrets))
    finally:
        show_results(cli.screen, results)
    cli.screen.err.say(f"Report: {cli.checkout.layout.relative(folder.path / REPORT)}")
    cli.screen.problems(evaluated.notes)
    return _EXITS[results.verdict]
