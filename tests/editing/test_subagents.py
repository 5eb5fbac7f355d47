"""Converting Claude Code subagents."""

import json
import random
from fnmatch import fnmatchcase

import pytest

from tests.support.workspace import MODEL

FOLDER = ".claude/agents"
READING = {"glob", "grep", "read"}
BUILT_IN = {
    **{name: name.lower() for name in ("Bash", "Edit", "Glob", "Grep", "Read", "Write")},
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
}
REVIEWER = r"""---
name: Code Reviewer
description: Use this agent when: PR #1 is ready.\n<example>
Context: a change
user: "Review it"
</example>
tools: Read, Edit, Bash(git diff:*), TodoWrite, mcp__github__get_issue, mcp__db, Agent(helper, nobody)
model: opus
effort: high
skills: style, gone
color: blue
---

Review.
"""


@pytest.fixture(autouse=True)
def no_credentials(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")


def subagent(project, name, prose="Work.", **fields):
    project.resource(f"{FOLDER}/{name}.md", prose, **{"name": name, "description": "Helps.", **fields})


def imported(project):
    """What the import said, and each agent's access by its file's stem."""
    said = project.ant("import", FOLDER).err
    project.ant("validate", "--strict")
    agents = project.ant("access", "--format=json").json()["agents"]
    return said, {agent["key"].removeprefix("./agents/").removesuffix(".md"): agent for agent in agents}


def policies(agent):
    return {tool["name"]: tool["policy"] for tool in agent["tools"]}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_folder_as_people_write_it_becomes_a_team_that_applies(project, monkeypatch, saved):
    project.write(f"{FOLDER}/review/rev.md", saved(REVIEWER).encode())
    project.write(f"{FOLDER}/README.md", "# Our agents")
    subagent(project, "helper", disallowedTools=["Bash", "Write", "Edit", "Web*"])
    project.resource(".claude/skills/style/SKILL.md", "Steps.", name="style", description="Style.")
    github = {"type": "http", "url": "https://mcp.example/gh", "headers": {"Authorization": "hunter2"}}
    project.write(".mcp.json", json.dumps({"mcpServers": {"github": github, "db": {"command": "psql"}}}))

    said, agents = imported(project)

    assert policies(agents["code-reviewer"]) == {
        "read": "always_allow",
        "edit": "always_ask",
        "github.get_issue": "always_ask",
    }
    assert policies(agents["helper"]) == dict.fromkeys(READING, "always_allow")
    assert agents["code-reviewer"]["delegates_to"] == ["./agents/helper.md"]
    assert not agents["code-reviewer"]["inline_agents"]
    for left_out in ("README", "git diff", "TodoWrite", "server db", "nobody", "skill gone", "`inherit`"):
        assert left_out in said
    assert "rev.md:11:1: notice: `color` has no equivalent" in said
    assert "hunter2" not in said + project.read("agents/code-reviewer.md")
    assert project.network.requests == []

    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-test-key")
    project.apply()
    stored = project.stored("agents/code-reviewer.md")
    assert stored["description"] == (
        'Use this agent when: PR #1 is ready.\n<example>\nContext: a change\nuser: "Review it"\n</example>'
    )
    assert (stored["name"], stored["system"], len(stored["skills"])) == ("Code Reviewer", "Review.", 1)
    assert (stored["model"]["id"][:12], stored["model"]["effort"]) == ("claude-opus-", {"type": "high"})


@pytest.mark.parametrize(
    ("lines", "unasked", "asking"),
    [
        ("", "glob grep read", "bash edit web_fetch web_search write"),
        ("tools: *\npermissionMode: plan", "glob grep read", "web_fetch web_search"),
        ("tools: Read Write Bash\npermissionMode: acceptEdits", "read write", "bash"),
        ("tools: [Bash]\npermissionMode: bypassPermissions", "bash", ""),
        ("tools: Bash, Read\npermissionMode: bypassPermissions\nhooks: {PreToolUse: []}", "", "bash read"),
        ("tools:\n  - Read\n  - Bash\npermissionMode: dontAsk", "read", ""),
        ("allowed-tools: Read, MultiEdit", "read", "edit"),
        ("tools: Grep, Bash\ndisallowed_tools: Read(./.env)", "", "bash"),
        ("tools:", "", ""),
    ],
)
def test_what_ran_unasked_still_does_and_the_rest_asks(project, lines, unasked, asking):
    project.write(f"{FOLDER}/a.md", f"---\nname: a\ndescription: Use when: asked\n{lines}\n---\nWork.")
    assert policies(imported(project)[1]["a"]) == (
        dict.fromkeys(unasked.split(), "always_allow") | dict.fromkeys(asking.split(), "always_ask")
    )


@pytest.mark.parametrize(
    ("fields", "written", "said"),
    [
        ({"model": MODEL}, f"model: {MODEL}\n", ""),
        ({"model": "Haiku"}, "model: claude-haiku-", ""),
        ({"model": "claude-3-opus-20240229"}, "model: claude-opus-", "has no equivalent"),
        ({"model": "claude-opus-4-5"}, "model: claude-opus-5", "has no equivalent"),
        ({"effort": 3}, f"model: {MODEL}\n", "`effort` is left out"),
        ({"description": "x" * 3000}, "x…\n", "cut to 2,048"),
        ({"mcpServers": [{"a": {"url": "http://localhost:9/mcp"}}]}, "", "on your own machine"),
        ({"mcpServers": {"a": {"url": "https://a.example/?key=hunter2"}}}, "", "a variable or a secret"),
    ],
)
def test_a_value_that_would_not_validate_is_replaced_or_left_out(project, fields, written, said):
    subagent(project, "a", **{"model": MODEL, **fields})
    notices, text = imported(project)[0], project.read("agents/a.md")
    assert (written in text, "mcp" in text, "hunter2" in notices) == (True, False, False)
    assert said in notices if said else not notices


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("name: b\ntools: Bash(git diff:*", "b.md:3:1: error: `tools` is not a list of tools' names"),
        ("name: b\ntools: [{type: custom}]", "b.md:3:1: error: `tools` is not a list"),
        ("name: b\ntools: Bash\ntools: Read", "b.md:4:1: error:"),
        ("name: b\npermissionMode: Plan", "b.md:3:1: error: `permissionMode` is not a known mode"),
        ("name: a", "b.md:2:1: error: a.md has this name too"),
        ("title: Notes", "b.md:1: error: this is not a Claude Code subagent"),
        ("name: b\ndescription: Use ghp_0123456789abcdef", "error: `description` seems to hold a secret"),
    ],
)
def test_one_bad_file_is_named_and_nothing_is_written(project, text, error):
    subagent(project, "a")
    project.write(f"{FOLDER}/b.md", f"---\n{text}\n---\nWork.")
    assert error in project.ant("import", FOLDER, code=1).err
    assert not (project.root / "agents").exists()


def test_nothing_is_overwritten(project):
    subagent(project, "a")
    assert "+ agents/a.md" in project.ant("import", FOLDER, "--dry-run").out
    assert not (project.root / "agents").exists()
    project.ant("import", f"{FOLDER}/a.md")
    assert "Nothing to import" in project.ant("import", FOLDER).out

    project.replace("agents/a.md", "Work.", "Mine.")
    subagent(project, "b")
    assert "agents/a.md: error:" in project.ant("import", FOLDER, code=1).err
    assert ("Mine." in project.read("agents/a.md"), (project.root / "agents/b.md").exists()) == (True, False)
    assert "together with ids" in project.ant("import", FOLDER, "agent_01" + "A" * 22, code=1).err


def most_allowed(fields, tool):
    """What Claude Code lets every call of a tool do: 0 not run, 1 run with approval, 2 run unasked."""

    def names(entry):
        return fnmatchcase(tool, entry) or tool.startswith(f"{entry}__")

    mode, is_reading = fields.get("permissionMode"), BUILT_IN.get(tool) in READING
    if not any(map(names, fields.get("tools", ["*"]))):
        return 0
    if any(names(entry.partition("(")[0]) for entry in fields["disallowedTools"]):
        return 0
    if not is_reading and (mode == "dontAsk" or (mode == "plan" and not tool.startswith("Web"))):
        return 0
    is_accepted = mode == "bypassPermissions" or (mode == "acceptEdits" and tool in ("Edit", "Write"))
    return 2 if (is_reading or is_accepted) and "hooks" not in fields else 1


def granted(agent, name):
    for tool in agent["tools"]:
        if fnmatchcase(name, tool["name"]) and name not in tool.get("except", ()):
            return 1 if tool["policy"] == "always_ask" else 2
    return 0


def test_no_agent_gets_more_than_its_subagent_had(project):
    chance, originals = random.Random(23), {}
    tools = BUILT_IN | {f"mcp__{s}__{t}": f"{s}.{t}" for s in ("crm", "db") for t in ("get", "drop", "other")}
    whole = [*(name for name in tools if "other" not in name), "mcp__crm", "mcp__db__*", "Agent(a0, a1)"]
    patterns = ["Bash(rm:*)", "Read(./.env)", "WebFetch(domain:a.example)", "mcp__db__d*", "mcp__*", "Web*"]
    modes = ["default", "acceptEdits", "auto", "bypassPermissions", "plan", "dontAsk"]
    for number in range(80):
        entries = whole + patterns * (number % 2) + ["*", "Task(a2)", "Agent"]
        fields = {
            "disallowedTools": chance.sample(entries, chance.randrange(3)),
            "mcpServers": [{name: {"url": f"https://{name}.example"}} for name in ("crm", "db")],
        }
        optional = {
            "tools": (0.8, chance.sample(entries, chance.randrange(9))),
            "permissionMode": (0.7, chance.choice(modes)),
            "hooks": (0.1, {"PreToolUse": [{"matcher": "*"}]}),
        }
        fields |= {name: value for name, (odds, value) in optional.items() if chance.random() < odds}
        originals[f"a{number}"] = fields
        as_text = {name: ", ".join(fields[name]) for name in ("tools",) if name in fields and number % 3}
        subagent(project, f"a{number}", **fields | as_text)

    agents = imported(project)[1]

    assert any(agent["delegates_to"] for agent in agents.values())
    for name, fields in originals.items():
        agent, listed = agents[name], fields.get("tools", [])
        is_exact = not set(patterns) & {*listed, *fields["disallowedTools"]}
        for theirs, ours in tools.items():
            had, has = most_allowed(fields, theirs), granted(agent, ours)
            assert has == had if is_exact else has <= had, (fields, theirs)
        assert not agent["inline_agents"]
        for member in (key.removeprefix("./agents/").removesuffix(".md") for key in agent["delegates_to"]):
            assert any(member in entry for entry in listed)
            assert not any(entry in ("*", "Agent") or member in entry for entry in fields["disallowedTools"])
