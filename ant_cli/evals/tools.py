"""A case's `tools`: how their entries are written, and which one answers a call."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ant_cli.evals.case_values import CaseValue
from ant_cli.problems import Location
from ant_cli.values import Json, JsonObject

# The errors that a call gets if its tool has no entries, or none that fits. Grading looks for them.
NO_TOOL, NO_ENTRY = "{} is not available here.", "There is no result for this input."
_EXAMPLE = "write `{result: TEXT}` or `{command: ./PATH}`"


@dataclass(frozen=True)
class ToolEntry:
    """A canned result, or else a command that gives one, for the calls whose input has these values."""

    input: JsonObject
    result: str
    argv: Sequence[str]
    is_error: bool
    location: Location


def first_fitting(entries: Sequence[ToolEntry], given: Json) -> ToolEntry | None:
    return next((entry for entry in entries if not entry.input or _has(given, entry.input)), None)


def _has(given: Json, wanted: Json) -> bool:
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(
            name in given and _has(given[name], value) for name, value in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(given, list) and len(given) == len(wanted) and all(map(_has, given, wanted))
    # A spreadsheet's values are all text, so 1234 and "1234" are alike. To Python, so are 1 and true.
    if isinstance(given, str) != isinstance(wanted, str):
        return bool(given == json.dumps(wanted) or wanted == json.dumps(given))
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)


def terms_of_tools(tools: Mapping[str, Sequence[ToolEntry]]) -> JsonObject:
    """For a case's digest. That of a lone result is the result, as stored results have it."""
    return {
        name: first.result
        if not (others or first.input or first.is_error)
        else [[it.input, it.result, it.is_error] for it in (first, *others)]
        for name, (first, *others) in tools.items()
    }


def read_tools(given: CaseValue) -> dict[str, Sequence[ToolEntry]]:
    tools: dict[str, Sequence[ToolEntry]] = {}
    for name, member in given.members().items():
        with given.source.collecting():
            if not (entries := [_entry(item) for item in member.written_items()]):
                raise member.wrong("is blank", _EXAMPLE)
            if not all(entry.input for entry in entries[:-1]):
                said = "has an entry with no `input` before others, which can then never answer"
                raise member.wrong(said, "put that one last")
            tools[name] = entries
    return tools


def _entry(given: CaseValue) -> ToolEntry:
    fields = given.fields("result", "command", "input", "error")
    answer = fields.require("result", "command", example=_EXAMPLE)
    for other in ("result", "error"):
        if other in fields and "command" in fields:
            raise given.wrong(f"has both `{other}` and `command`", "keep one")
    if answer.name == "command":
        result = ""
    elif isinstance(answer.value, dict | list | bool):
        result = json.dumps(answer.data(), ensure_ascii=False)
    else:
        result = answer.filled(answer.template())
    return ToolEntry(
        fields.get("input", _input, {}),
        result,
        answer.command() if answer.name == "command" else (),
        fields.get("error", CaseValue.flag, False),
        given.location,
    )


def _input(given: CaseValue) -> JsonObject:
    if not isinstance(values := given.data(), dict):
        raise given.wrong("should be a mapping", 'write `input: {order: "1234"}`')
    return values
