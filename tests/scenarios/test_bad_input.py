"""Bad input gets a file, a line and a remedy, and nothing is written."""

import socket

import pytest

from tests.support.workspace import MODEL, roster

ENVIRONMENT_ID = "env_" + "0" * 24
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefghij", "bcdefghijk", strict=True)
)


def agent(*lines):
    return "\n".join(["---", f"model: {MODEL}", *lines, "---", "Work."])


def member(spelling):
    return agent("multiagent:", "  type: coordinator", "  agents:", f"    - {spelling}")


@pytest.mark.parametrize(
    ("content", "where", "said"),
    [
        (agent("description: Use it: now"), "3:20", "invalid YAML"),
        ("---\nname: x\nWork.", "1", "never closed"),
        ("---\n- a\n---\n", "1", "found a list"),
        (agent("type: agnet"), "3:1", "did you mean `agent`?"),
        (agent("type: skill"), "3:1", "a skill is a folder"),
        (agent("system: Twice."), "3:1", "`system` is set both"),
        (agent("<<<<<<< HEAD", "name: a", "=======", "name: b", ">>>>>>> theirs"), "3", "merge conflict"),
        (agent("name: café").encode("latin-1"), "3", "not UTF-8"),
        (agent().encode("utf-16"), "1", "save it as UTF-8"),
        (agent(BOMB), "8:12", "aliases"),
        (agent("x" * 9_000_000), "", "over the limit of 8 MiB"),
        (member("./god.md"), "6:7", "did you mean ./good.md?"),
        (member("./bad.md"), "6:7", "refers to itself"),
        (member("./nothing-*.md"), "6:7", "matches nothing"),
        (member("../environments/*"), "6:7", "matches no agent"),
        (member("../environments/box.yaml"), "6:7", "is an environment"),
        (member("../environments"), "6:7", "neither a resource file"),
        (member(ENVIRONMENT_ID), "6:7", "the id of an environment"),
        (member("https://example.com/a.md"), "6:7", "only a skill"),
        (member("7"), "6:7", "found a number"),
        (member('"a\\0b"'), "6:7", "does not exist"),
        (member("{path: ./good.md, version: 2}"), "6:7", "can only be `latest`"),
        (member("{path: ./good.md, type: agent}"), "6:7", "filled in from `path`"),
        (agent("skills: ../skills/a"), "3:1", "must be a list"),
        (agent("tools: [lookup]"), "3:9", "lookup is not a YAML or JSON file"),
        (agent("tools: [Bash]"), "3:9", "`{type: agent_toolset_20260401}` gives every built-in tool"),
        (agent("tools: [../environments/box.yaml]"), "3:9", "makes it a resource"),
        (agent("callable_agents: [./good.md]", "multiagent: {type: coordinator}"), "3:1", "both set"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_fault_in_a_file(project, content, where, said):
    project.agent("good")
    project.resource("environments/box.yaml", name="box")
    project.write("agents/bad.md", content)

    result = project.apply(code=1)

    assert result.err.startswith(f"agents/bad.md{':' * bool(where)}{where}: error: ")
    assert said in result.err
    assert "\n  hint: " in result.err
    assert project.network.requests == []
    assert not (project.root / "claude-lock.json").exists()


def test_every_problem_is_reported_at_once_and_once_only(project):
    project.write("claude-lock.json", "<<<<<<< HEAD\n")
    project.write("agents/broken.md", agent("name: [open"))
    project.agent("a", multiagent=roster("./b.md", "./missing.md", "./broken.md"))
    project.agent("b", multiagent=roster("./a.md", "./broken.md"))

    errors = project.apply(".", "typo.md", code=1).err

    for phrase in (
        "merge conflict",
        "invalid YAML",
        "missing.md does not",
        "in a circle",
        "typo.md does not",
    ):
        assert errors.count(phrase) == 1
    assert errors.endswith("5 errors\n")
    assert project.read("claude-lock.json") == "<<<<<<< HEAD\n"


def test_errors_about_a_vault_quote_no_value(project):
    project.resource("vaults/v.md", "hunter2", display_name=["hunter2"], token="hunter2", metadata={"a": 1})
    errors = project.apply("vaults/v.md", code=1).err
    assert errors.endswith("4 errors\n")
    assert "hunter2" not in errors


def test_a_refusal_points_at_the_line_and_gives_the_request_id(project):
    project.write("tools/kit.yaml", "type: agent_toolset_20260401\nconfigs:\n  - name: find\n")
    project.agent("a", tools=["../tools/kit.yaml"])

    errors = project.apply(code=1).err

    assert "tools/kit.yaml:3:5: error: could not create ./agents/a.md: tools[0].configs[0].name" in errors
    assert "(HTTP 400, request req_" in errors


def test_no_network_is_said_once(project, monkeypatch):
    monkeypatch.setattr("ant_cli.api.retry.MAX_FAILURES", 1)
    project.agent("a")
    project.agent("b")
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_not_listening.getsockname()[1]}"
        errors = project.apply(".", "--base-url", url, code=1).err
    assert errors.count(f"no answer from {url}") == 1
    assert "--local" in errors
    assert not (project.root / "claude-lock.json").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["tail", "last"], "did you mean `ant sessions tail` or `ant threads tail`?"),
        (["apply", "--nope"], "No such option"),
        (["apply", "--concurrency", "0"], "--concurrency"),
        (["apply", "--lock-file", " "], "--lock-file is blank"),
        (["--local", "apply", "--lock-file", "x.json"], "--local cannot be used with --lock-file"),
        (["apply", "notes.txt"], "not a resource file"),
        (["apply", "x.yaml"], "cannot tell which kind"),
        (["apply"], "nothing to apply"),
        (["apply", "agents", "--base-url", "api.example.com"], "not an http or https URL"),
        (["apply", "agents", "--base-url", "http://user:hunter2@127.0.0.1"], "a password"),
    ],
)
def test_a_wrong_command_line_exits_with_1(project, arguments, said):
    project.write("notes.txt", "")
    project.write("x.yaml", "name: x")
    project.agent("a")
    result = project.ant(*arguments, code=1)
    assert said in result.err
    assert (result.out, "hunter2" in result.err) == ("", False)


def test_nothing_is_created_when_the_lockfile_cannot_be_saved(project):
    project.agent("a")
    project.write("file", "")
    assert "cannot" in project.apply(".", "--lock-file", "file/lock.json", code=1).err
    assert project.network.writes == []
