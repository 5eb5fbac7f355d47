"""An eval's results on stdout: for a terminal, a pull request, a CI server or a program."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from rich.text import Text

from ant_cli.evals.gate import Shift
from ant_cli.evals.results import CaseResult, Results, Verdict
from ant_cli.quantities import count
from ant_cli.views.evals import words
from ant_cli.views.evals.words import MARKS
from ant_cli.views.plans.reports import MOST_COMMENT_CHARACTERS, fenced, fitting
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.tables import Cell, show_fields, show_table
from ant_cli.views.text import printable, shorten

_MOST_CHANGE_LINES = 40
_LONGEST_NAME = 120
_EMOJI = {"green": "✅", "red": "❌", "yellow": "⚠️"}


def show_results(screen: Screen, results: Results) -> None:
    if screen.format == "json":
        screen.out.json(results.as_json())
    elif screen.format == "markdown":
        screen.out.write(as_markdown(results))
    elif screen.format == "junit":
        screen.out.write(as_junit(results))
    else:
        _show_text(screen.out, results)


def _show_text(out: Stream, results: Results) -> None:
    out.lines([Text(), Text(f"{words.headline(results)}.", f"bold {MARKS[results.verdict][1]}")])
    rows: list[list[Cell]] = []
    for case in words.failures_first(results):
        passes, *figures = words.compared_cells(case)
        if lines := list(_explained(case, results)):
            means = ", ".join(map(" ".join, zip(words.FIGURES, figures, strict=True)))
            out.lines([Text(), *lines, Text(f"    {means}", "dim")])
        else:
            rows.append([f"{words.mark(case)[0]} {case.name}", words.status(case, results), passes, *figures])
    out.say()
    if rows:
        show_table(out, ("  case", "verdict", "passes", *words.FIGURES), rows)
    if legend := _legend(results):
        out.say(legend, "dim")
    if results.changes:
        more = len(results.changes) - _MOST_CHANGE_LINES
        shown = [*results.changes[:_MOST_CHANGE_LINES], *[f"… and {count(more, 'more line')}"] * (more > 0)]
        out.lines([Text(), Text("What changed", "bold"), *(Text(f"  {printable(line)}") for line in shown)])
    out.say()
    show_fields(out, words.summary(results))
    out.lines(Text(printable(note), "yellow") for note in words.notes(results))


def _legend(results: Results) -> str:
    is_open = any(run.verdict is Verdict.NONE for case in results.cases for run in case.all_runs)
    needed = {
        "Cost, time and calls are means for a run.": len(results.runs) > len(results.cases),
        f"Arrows go from {words.baseline_name(results)} to {results.subject}.": results.against,
        "? marks runs with no verdict.": is_open,
    }
    return " ".join(sentence for sentence, is_needed in needed.items() if is_needed)


def _explained(case: CaseResult, results: Results) -> Iterator[Text]:
    """Nothing, if every run passed."""
    if not (faults := list(words.faults(case, results))):
        return
    (mark, style), (word, tone) = words.mark(case), words.status(case, results)
    said = words.passes_in_full(case.attempts)
    if case.baseline:
        said += f" ({words.baseline_name(results)}: {words.passes_in_full(case.baseline)})"
    yield Text.assemble(
        (f"{mark} ", style), (printable(case.name), "bold"), (f"  {word}: ", tone), (said, "dim")
    )
    for fault in faults:
        yield Text.assemble("    ", (printable(fault.heading), MARKS[fault.verdict][1]))
        yield Text(f"      {printable(fault.why)}")


def as_markdown(results: Results) -> str:
    """Outside text appears only as code, where it can be neither markup nor a mention."""
    cases, room = words.failures_first(results), MOST_COMMENT_CHARACTERS // 4
    parts = [
        f"### {_EMOJI[MARKS[results.verdict][1]]} {words.headline(results)}",
        "\n".join(f"- **{name}:** {_said(name, text)}" for name, text in words.summary(results)),
    ]
    if explained := [line.plain for case in cases for line in _explained(case, results)]:
        parts.append(fenced("text", explained, room))
    if notable := list(filter(_is_notable, cases)):
        parts.append(_table(notable, results, room))
    if rest := [case for case in cases if not _is_notable(case)]:
        parts.append(_folded(f"{count(len(rest), 'case')} that passed", _table(rest, results, room)))
    if results.changes:
        parts.append(
            _folded("What changed", fenced("diff", list(map(printable, results.changes)), room // 2))
        )
    if notes := list(map(printable, words.notes(results))):
        parts.append(fenced("text", notes, room // 8))
    if legend := _legend(results):
        parts.append(f"<sub>{legend}</sub>")
    return "\n\n".join(parts) + "\n"


def _is_notable(case: CaseResult) -> bool:
    return case.verdict is not Verdict.PASS or case.is_skipped or case.shift not in (Shift.SAME, Shift.NEW)


def _said(name: str, text: str) -> str:
    """The judge's line has a model's name in it, which is the user's text."""
    return _code(text) if name == "Judge" else text


def _table(cases: list[CaseResult], results: Results, room: int) -> str:
    def row(case: CaseResult) -> str:
        word, tone = words.status(case, results)
        cells = _code(case.name).replace("|", "\\|"), f"{_EMOJI[tone]} {word}", *words.compared_cells(case)
        return f"| {' | '.join(cells)} |"

    rows = fitting(list(map(row, cases)), room)
    more = f"\n\nAnd {count(len(cases) - len(rows), 'more case')}." if len(rows) < len(cases) else ""
    return (
        "\n".join(["| Case | Verdict | Passes | Cost | Time | Calls |", "|---|---|---|---|---|---|", *rows])
        + more
    )


def _code(text: str) -> str:
    safe = shorten(printable(text), _LONGEST_NAME)
    ticks = "`" * max((len(run) + 1 for run in re.findall("`+", safe)), default=1)
    return f"{ticks} {safe} {ticks}" if "`" in safe else f"`{safe}`"


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def as_junit(results: Results) -> str:
    """A test for each case. There is a failure only with exit code 8, and an error for what would give 6."""
    suite = ElementTree.Element("testsuite", name="ant eval", timestamp=results.started_at[:19])
    properties = ElementTree.SubElement(suite, "properties")
    for name, text in (*words.summary(results), *(("Note", note) for note in words.notes(results))):
        ElementTree.SubElement(properties, "property", name=name, value=_xml(text))
    suite.extend(_test(case, results) for case in results.cases)
    if results.is_worse_overall:
        together = ElementTree.SubElement(suite, "testcase", name="all cases together", classname="ant eval")
        ElementTree.SubElement(together, "failure", message=words.comparison(results), type="worse")
    totals = {
        "tests": str(len(suite.findall("testcase"))),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(suite.findall("*/error"))),
        "time": f"{sum(run.seconds or 0 for run in results.runs):.3f}",
    }
    suite.attrib |= totals | {"skipped": str(len(suite.findall("*/skipped")))}
    root = ElementTree.Element("testsuites", totals)
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "us-ascii").decode()}\n'


def _test(case: CaseResult, results: Results) -> ElementTree.Element:
    runs, file = case.attempts.all_runs, _xml(case.file.removeprefix("./"))
    seconds = f"{sum(run.seconds or 0 for run in runs):.3f}"
    test = ElementTree.Element("testcase", name=_xml(case.name), classname=file, file=file, time=seconds)
    faults = list(words.faults(case, results))
    tag = {Verdict.FAIL: "failure", Verdict.NONE: "error"}.get(case.outcome)
    if tag or words.is_excused(case):
        why = next((fault.why for fault in faults if fault.verdict is case.outcome), None)
        word = words.status(case, results)[0]
        said = f"{words.passes_in_full(case.attempts)}: {why or word}"
        message = "its checks need a judge, and no model ran" if case.is_skipped and not tag else said
        outcome = ElementTree.SubElement(test, tag or "skipped", message=_xml(message), type=word)
        outcome.text = "\n".join(_xml(f"{fault.heading}: {fault.why}") for fault in faults)
    ElementTree.SubElement(test, "system-out").text = "\n".join(
        _xml(f"run {number}: {words.verdict_word(run)} {run.session_id or ''}")
        for number, run in enumerate(runs, 1)
    )
    return test


def _xml(text: str) -> str:
    """XML cannot hold these two at all, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
