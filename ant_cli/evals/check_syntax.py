"""How each check is written in a case."""

import glob
from collections.abc import Callable

from ant_cli.evals import checks
from ant_cli.evals.case_values import CaseValue, Fields
from ant_cli.evals.checks import ROLES, AgentRef, Bounds, Check
from ant_cli.evals.matchers import TextTests, schema_error
from ant_cli.kinds import AGENT
from ant_cli.project.inference import infer
from ant_cli.values import Json, as_object

_TEXT_TESTS = ("contains", "lacks", "matches", "schema")
_NO_TESTS = TextTests()


def read_check(given: CaseValue) -> Check | None:
    """None if this row has nothing to check it by."""
    if given.has_optional_fields and _lacks_a_value(given):
        return None
    fields = given.fields(*_READERS)
    found = fields.require(*_READERS, example="write `- answer: {contains: shipped}`")
    if len(fields.members.keys() & _READERS) > 1:
        raise given.wrong("has two checks in one item", "start each with `- `")
    return _READERS[found.name](found)


def read_turn_check(given: CaseValue) -> Check | None:
    check = read_check(given)
    for option in checks.flattened([check] if check else []):
        if checks.reads_outputs(option) or (isinstance(option, checks.CostCheck) and option.who):
            said = "cannot look at one turn: outputs and an agent's cost are known only for the whole session"
            raise given.wrong(said, "move it to the case's own `checks`")
    return check


def _lacks_a_value(given: CaseValue) -> bool:
    """A text test can be left out by itself. Without any other field, the check would be another check."""
    members = given.written_members() if isinstance(given.value, dict) else {}
    return given.is_absent or any(
        _lacks_a_value(it) for name, it in members.items() if name not in _TEXT_TESTS
    )


def read_agent(given: CaseValue) -> AgentRef:
    files, path = given.source.files, given.resource(AGENT)
    document = files.document(path)
    name = as_object(document.data).get("name") or infer(document).default_name
    return AgentRef(str(name), files.layout.key_for(path), given.location)


def _who(given: CaseValue) -> AgentRef:
    return AgentRef(given.text()) if given.text() in ROLES else read_agent(given)


def _bounds(fields: Fields) -> Bounds:
    most = fields.get("max", CaseValue.count, None)
    least = fields.get("min", CaseValue.count, 0 if most == 0 else 1)
    if most is not None and least > most:
        raise fields.holder.wrong("can never pass, since `min` is above `max`", "lower `min`")
    if most is None and least == 0 and "max" not in fields:
        raise fields.holder.wrong("can never fail, with `min: 0` and no `max`", "add `max`")
    return Bounds(least, most)


def _schema(given: CaseValue) -> Json:
    if isinstance(schema := given.data(is_schema=True), str):
        schema = given.source.files.document(given.path()).data
    if not isinstance(schema, dict) or not schema:
        raise given.wrong("is not a JSON Schema", "write it as a mapping, or give its file's path")
    if fault := schema_error(schema):
        raise given.wrong(f"is not a JSON Schema: {fault}", "correct it; no other file or URL is read")
    return schema


def _text_tests(fields: Fields) -> TextTests:
    for name in _TEXT_TESTS:
        if name in fields and fields.members[name].value in (None, []):
            raise fields.members[name].wrong("is blank", "give it a value, or take it out")
    return TextTests(
        fields.each("contains", CaseValue.text),
        fields.each("lacks", CaseValue.text),
        fields.each("matches", CaseValue.pattern),
        fields.get("schema", _schema, None),
    )


def _answer(given: CaseValue) -> Check | None:
    fields = given.fields(*_TEXT_TESTS)
    if given.written_members().keys().isdisjoint(_TEXT_TESTS):
        fields.require(*_TEXT_TESTS, example="write `answer: {contains: shipped}`")
    return checks.AnswerCheck(tests) if (tests := _text_tests(fields)) != _NO_TESTS else None


def _file(given: CaseValue) -> Check:
    fields = given.fields("name", "path", *_TEXT_TESTS, short="name")
    name = fields.require("name", "path", example="write `file: {name: report.md}`").text(glob.escape)
    return checks.FileCheck(
        name.removeprefix("/mnt/session/outputs/").removeprefix("./"), _text_tests(fields)
    )


def _thread(given: CaseValue) -> Check:
    fields = given.fields("agent", "min", "max", short="agent")
    who = _who(fields.require("agent", example="write `thread: {agent: ../agents/billing.md}`"))
    return checks.ThreadCheck(who, _bounds(fields))


def _tool(given: CaseValue) -> Check:
    fields = given.fields("name", "agent", "min", "max", "input_matches", short="name")
    return checks.ToolCheck(
        fields.require("name", example="write `tool: {name: bash, max: 0}`").text(glob.escape),
        fields.get("agent", _who, None),
        _bounds(fields),
        fields.get("input_matches", CaseValue.pattern, None),
        given.location,
    )


def _cost(given: CaseValue) -> Check:
    fields = given.fields("max", "agent", short="max")
    most = fields.require("max", example="write `cost: {max: 0.40}`")
    return checks.CostCheck(0 if most.value == 0 else most.cents(), fields.get("agent", _who, None))


def _seconds(given: CaseValue) -> Check:
    most = given.fields("max", short="max").require("max", example="write `seconds: {max: 60}`")
    return checks.SecondsCheck(most.seconds())


def _judge(given: CaseValue) -> Check:
    fields = given.fields("criteria", "sees", short="criteria")
    return checks.JudgeCheck(
        fields.require("criteria", example="write `judge: The reply promises no refund.`").prose(),
        fields.get("sees", lambda sees: sees.choice("answer", "transcript", "files"), "answer"),
    )


def _command(given: CaseValue) -> Check:
    argv = given.command()
    as_written = " ".join(word.filled(word.template()) for word in given.written_items())
    return checks.CommandCheck(as_written, argv, given.source.path.parent)


def _any(given: CaseValue) -> Check | None:
    if not isinstance(given.value, list) or not given.value:
        raise given.wrong("should be a list of checks", "start each with `- `")
    options = tuple(checks.flattened(filter(None, map(read_check, given.written_items()))))
    return checks.AnyCheck(options) if options else None


_READERS: dict[str, Callable[[CaseValue], Check | None]] = {
    "answer": _answer,
    "thread": _thread,
    "tool": _tool,
    "cost": _cost,
    "seconds": _seconds,
    "file": _file,
    "judge": _judge,
    "command": _command,
    "any": _any,
}
