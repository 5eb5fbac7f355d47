"""An eval as one HTML page: a grid of cases by runs, in which a run opens beside one of the other side."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from statistics import fmean

from ant_cli.evals.cases import Case
from ant_cli.evals.folder import ResultsFolder, RunFolder
from ant_cli.evals.results import Attempts, CaseResult, Results, RunResult, Tally, Verdict
from ant_cli.problems import Failure
from ant_cli.quantities import count
from ant_cli.redaction import mask_text
from ant_cli.values import JsonObject
from ant_cli.views.evals import words
from ant_cli.views.text import duration, harmless, local_time, printable
from ant_cli.views.trace.page import render_page
from ant_cli.views.trace.page_data import export_page_data

# Of exports. Those of the runs that did not pass are taken first.
_MOST_BYTES_TRACED = 64 * 2**20
_BODY = '<main id="report"></main><main id="run" hidden></main><div id="trace"></div>'


def report_page(
    results: Results, cases: Sequence[Case], folder: ResultsFolder, secrets: Sequence[str] = ()
) -> str:
    messages = {case.name: [mask_text(message.text, secrets) for message in case.messages] for case in cases}
    traces = _traces(results, folder)
    places = {name: trace.pop("places") for name, trace in traces.items()}
    report = {
        "headline": words.headline(results),
        "tone": words.MARKS[results.verdict][1],
        "startedAt": local_time(results.started_at),
        "sides": [name for name, _ in words.sides(results)],
        "against": results.against and printable(results.against),
        "rates": [_rate(tally) for _, tally in words.sides(results)],
        "perRun": [
            _per_run(results, "Cost", lambda run: run.cost_cents, _dollars),
            _per_run(results, "Time", lambda run: run.seconds, duration),
        ],
        "facts": [(name, printable(text)) for name, text in _facts(results)],
        "notes": list(map(printable, words.notes(results))),
        "changes": list(map(printable, results.changes)),
        "cases": [
            _case(case, results, messages.get(case.name, []), places)
            for case in words.failures_first(results)
        ],
    }
    script, style = (
        files(__package__).joinpath(name).read_text("ascii") for name in ("report.js", "report.css")
    )
    data = {"report": report, **traces}
    return render_page(f"{report['headline']} · ant eval", _BODY, data, script, style)


def _facts(results: Results) -> Iterator[tuple[str, str]]:
    yield from words.totals(results)
    if results.comparison:
        chance = results.comparison.overall.p_value
        said = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
        yield "Exact test", f"of all the cases together, {said}"


def _rate(tally: Tally) -> JsonObject:
    low, high = tally.interval
    return {
        **tally.as_json(),
        "percent": words.percent(tally.passed / tally.decided) if tally.decided else "?",
        "range": f"{words.percent(low)} to {words.percent(high)}",
    }


def _per_run(
    results: Results, name: str, measure: Callable[[RunResult], float | None], show: Callable[[float], str]
) -> JsonObject:
    """A case counts once, and only if both sides have a figure, so that a new one is no change."""

    def mean(attempts: Attempts | None) -> float | None:
        return words.mean(attempts.runs, measure) if attempts else None

    means = [(own, mean(case.baseline)) for case in results.cases if (own := mean(case.attempts)) is not None]
    pairs = [(own, baseline) for own, baseline in means if baseline is not None]
    if not pairs:
        return {"name": name, "now": show(fmean(own for own, _ in means)) if means else "?"}
    now, before = map(fmean, zip(*pairs, strict=True))
    change = "no change" if show(now) == show(before) else f"{now / before - 1:+,.0%}" if before else "up"
    scope = f", in the {count(len(pairs), 'case')} that both ran" if len(pairs) < len(means) else ""
    return {"name": name, "now": show(now), "change": change, "before": show(before) + scope}


def _dollars(cents: float) -> str:
    """A tenth of a cent is a large part of a cheap run."""
    return f"${cents / 100:,.{3 if cents < 100 else 2}f}"


def _whole(text: str) -> str:
    """Uncut, for the filter to search."""
    return harmless(mask_text(text))


def _case(case: CaseResult, results: Results, messages: Sequence[str], places: JsonObject) -> JsonObject:
    sides = [case.attempts, case.baseline] if results.against else [case.attempts]
    return {
        "name": printable(case.name),
        "messages": list(map(_whole, messages)),
        "status": words.status(case, results),
        "sides": [side and _side(side, places) for side in sides],
        "figures": words.compared_cells(case)[1:],
        "faults": [
            {"outcome": it.verdict, "label": printable(it.heading), "why": printable(it.why)}
            for it in words.faults(case, results)
        ],
    }


def _side(attempts: Attempts, places: JsonObject) -> JsonObject:
    return {
        "passes": words.passes_in_full(attempts),
        "runs": [_run(run, places.get(run.folder or "", {})) for run in attempts.all_runs],
        "first": len(attempts.runs),
    }


def _run(run: RunResult, places: JsonObject) -> JsonObject:
    outcomes = {True: Verdict.PASS, False: Verdict.FAIL, None: Verdict.NONE}
    return {
        "verdict": "skipped" if run.is_skipped else run.verdict,
        "folder": run.folder,
        "figures": words.figures([run])[:2] if run.verdict is not Verdict.NONE else (),
        "answers": list(map(_whole, run.answers)),
        "checks": [
            {
                "outcome": "skipped" if it.skipped else outcomes[it.passed],
                "label": printable(it.check),
                "why": printable(it.why),
                "turn": it.turn,
                "place": places.get(it.event_id),
            }
            for it in run.checks
        ],
    }


def _traces(results: Results, folder: ResultsFolder) -> dict[str, JsonObject]:
    runs = (run for case in results.cases for run in case.all_runs)
    traces, room = {}, _MOST_BYTES_TRACED
    for run in sorted(runs, key=lambda run: run.verdict is Verdict.PASS):
        stored = RunFolder(folder.path / (run.folder or ""))
        # The page says of a run without one where its export should be.
        with suppress(Failure, OSError):
            if run.folder and (size := stored.export.stat().st_size) <= room:
                room -= size
                traces[run.folder] = stored.derived("trace", export_page_data)
    return traces
