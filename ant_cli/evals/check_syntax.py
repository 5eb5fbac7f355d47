"""How each check is written in a case."""

import glob
from collections.abc import Callable
from dataclasses import replace

from ant_cli.evals import checks
from ant_cli.evals.checks import ROLES, Bounds, Check, TextTests, Who
from ant_cli.evals.schemas import fault_in_schema
from ant_cli.evals.written import Fields, Written
from ant_cli.kinds import AGENT
from ant_cli.project.inference import infer
from ant_cli.values import Json, as_object

_TEXT_TESTS = ("contains", "lacks", "matches", "schema")


def read_check(written: Written) -> Check:
    fields = replace(written, name="a check").fields(*_READERS)
    found = fields.require(*_READERS, example="write `- answer: {contains: shipped}`")
    if len(fields.members.keys() & _READERS) > 1:
        raise written.wrong("has two checks in one item", "start each with `- `")
    return _READERS[found.name](found)


def read_agent(written: Written) -> Who:
    files, path = written.source.files, written.resource(AGENT)
    document = files.document(path)
    name = as_object(document.data).get("name") or infer(document).default_name
    return Who(str(name), files.layout.key_for(path), written.location)


def _who(written: Written) -> Who:
    return Who(written.text()) if written.text() in ROLES else read_agent(written)


def _bounds(fields: Fields) -> Bounds:
    most = fields.get("max", Written.count, None)
    least = fields.get("min", Written.count, 0 if most == 0 else 1)
    if most is not None and least > most:
        raise fields.holder.wrong("can never pass, since `min` is above `max`", "lower `min`")
    if most is None and least == 0 and "max" not in fields:
        raise fields.holder.wrong("can never fail, with `min: 0` and no `max`", "add `max`")
    return Bounds(least, most)


def _schema(written: Written) -> Json:
    is_path = isinstance(written.value, str)
    schema = written.source.files.document(written.path()).data if is_path else written.data()
    if not isinstance(schema, dict) or not schema:
        raise written.wrong("is not a JSON Schema", "write it as a mapping, or give its file's path")
    if fault := fault_in_schema(schema):
        raise written.wrong(f"is not a JSON Schema: {fault}", "correct it; no other file or URL is read")
    return schema


def _text_tests(fields: Fields) -> TextTests:
    for name in _TEXT_TESTS:
        if name in fields and not fields.members[name].items():
            raise fields.members[name].wrong("is blank", "give it a value, or take it out")
    return TextTests(
        fields.each("contains", Written.text),
        fields.each("lacks", Written.text),
        fields.each("matches", Written.pattern),
        fields.get("schema", _schema, None),
    )


def _answer(written: Written) -> Check:
    fields = written.fields(*_TEXT_TESTS)
    fields.require(*_TEXT_TESTS, example="write `answer: {contains: shipped}`")
    return checks.AnswerCheck(_text_tests(fields))


def _file(written: Written) -> Check:
    fields = written.fields("name", "path", *_TEXT_TESTS, short="name")
    name = fields.require("name", "path", example="write `file: {name: report.md}`").text(glob.escape)
    return checks.FileCheck(
        name.removeprefix("/mnt/session/outputs/").removeprefix("./"), _text_tests(fields)
    )


def _thread(written: Written) -> Check:
    fields = written.fields("agent", "min", "max", short="agent")
    who = _who(fields.require("agent", example="write `thread: {agent: ../agents/billing.md}`"))
    return checks.ThreadCheck(who, _bounds(fields))


def _tool(written: Written) -> Check:
    fields = written.fields("name", "agent", "min", "max", "input_matches", short="name")
    return checks.ToolCheck(
        fields.require("name", example="write `tool: {name: bash, max: 0}`").text(glob.escape),
        fields.get("agent", _who, None),
        _bounds(fields),
        fields.get("input_matches", Written.pattern, None),
        written.location,
    )


def _cost(written: Written) -> Check:
    fields = written.fields("max", "agent", short="max")
    most = fields.require("max", example="write `cost: {max: 0.40}`")
    return checks.CostCheck(0 if most.value == 0 else most.cents(), fields.get("agent", _who, None))


def _seconds(written: Written) -> Check:
    most = written.fields("max", short="max").require("max", example="write `seconds: {max: 60}`")
    return checks.SecondsCheck(most.seconds())


def _judge(written: Written) -> Check:
    fields = written.fields("criteria", "sees", short="criteria")
    return checks.JudgeCheck(
        fields.require("criteria", example="write `judge: The reply promises no refund.`").text(),
        fields.get("sees", lambda sees: sees.choice("answer", "transcript"), "answer"),
    )


def _command(written: Written) -> Check:
    argv = written.command()
    as_written = " ".join(word.filled(word.template()) for word in written.items())
    return checks.CommandCheck(as_written, argv, written.source.path.parent)


_READERS: dict[str, Callable[[Written], Check]] = {
    "answer": _answer,
    "thread": _thread,
    "tool": _tool,
    "cost": _cost,
    "seconds": _seconds,
    "file": _file,
    "judge": _judge,
    "command": _command,
}
