"""An eval as one HTML page: a grid of cases by runs, in which each run opens its checks and its trace."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files

from ant_cli.evals.cases import Case
from ant_cli.evals.folder import ResultsFolder, RunFolder
from ant_cli.evals.results import Attempts, CaseResult, Results, RunResult, Tally, Verdict
from ant_cli.problems import Failure
from ant_cli.quantities import money
from ant_cli.sessions.trace.export import ExportFile
from ant_cli.values import Json, JsonObject
from ant_cli.views.evals import words
from ant_cli.views.text import local_time, printable
from ant_cli.views.trace.page import render_page
from ant_cli.views.trace.page_data import export_page_data
from ant_cli.views.trace.transcripts import excerpt

# Of exports. Those of the runs that did not pass are taken first.
_MOST_BYTES_TRACED = 64 * 2**20
_BODY = '<main id="report"></main><main id="run" hidden></main><div id="trace"></div>'


def report_page(results: Results, cases: Sequence[Case], folder: ResultsFolder) -> str:
    messages = {case.name: case.message for case in cases}
    report = {
        "headline": words.headline(results),
        "tone": words.MARKS[results.verdict][1],
        "startedAt": local_time(results.started_at),
        "sides": [results.subject, *([words.baseline_name(results)] if results.against else [])],
        "against": results.against and printable(results.against),
        "rates": [_rate(results.tally), *([_rate(results.baseline_tally)] if results.against else [])],
        "facts": [
            (name, printable(text)) for name, text in (*words.summary(results), *words.significance(results))
        ][1 + bool(results.against) :],
        "notes": list(map(printable, words.notes(results))),
        "changes": list(map(printable, results.changes)),
        "cases": [
            _case(case, results, messages.get(case.name, "")) for case in words.failures_first(results)
        ],
    }
    script, style = (
        files(__package__).joinpath(name).read_text("ascii") for name in ("report.js", "report.css")
    )
    data = {"report": report, **_traces(results, folder)}
    return render_page(f"{report['headline']} · ant eval", _BODY, data, script, style)


def _rate(tally: Tally) -> JsonObject:
    low, high = tally.interval
    return {
        **tally.as_json(),
        "percent": words.percent(tally.passed / tally.decided) if tally.decided else "?",
        "range": f"{words.percent(low)} to {words.percent(high)}",
    }


def _case(case: CaseResult, results: Results, message: str) -> JsonObject:
    return {
        "name": printable(case.name),
        "message": excerpt(message),
        "standing": words.status(case, results),
        "sides": [
            _side(case.attempts, case.extra),
            *([case.baseline and _side(case.baseline, case.baseline_extra)] if results.against else []),
        ],
        "figures": words.compared_cells(case)[1:],
        "faults": [
            (it.verdict, printable(it.heading), printable(it.why)) for it in words.faults(case, results)
        ],
    }


def _side(attempts: Attempts, extra: Sequence[RunResult]) -> JsonObject:
    return {
        "passes": words.passes_in_full(attempts, extra),
        "runs": [*map(_run, attempts.runs), *map(_run, extra)],
        "first": len(attempts.runs),
    }


def _run(run: RunResult) -> JsonObject:
    outcomes = {True: Verdict.PASS, False: Verdict.FAIL, None: Verdict.NONE}
    return {
        "verdict": run.verdict,
        "folder": run.folder,
        "cost": money(run.cost_cents),
        "checks": [
            ("skipped" if it.skipped else outcomes[it.passed], printable(it.check), printable(it.why))
            for it in run.checks
        ],
    }


def _traces(results: Results, folder: ResultsFolder) -> dict[str, Json]:
    runs = (run for case in results.cases for run in case.all_runs)
    traces, room = {}, _MOST_BYTES_TRACED
    for run in sorted(runs, key=lambda run: run.verdict is Verdict.PASS):
        stored = RunFolder(folder.path / (run.folder or ""))
        # The page says of a run without one where its export should be.
        with suppress(Failure, OSError):
            if run.folder and (size := stored.export.stat().st_size) <= room:
                room -= size
                traces[run.folder] = stored.derived("trace", _page_data)
    return traces


def _page_data(export: ExportFile) -> JsonObject:
    """The page names the case and the side already, so the session's title goes."""
    export.state.session["title"] = "The session"
    return export_page_data(export)
