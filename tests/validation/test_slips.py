"""Slips that only a file's text, or a whole command, shows."""

import re
from datetime import datetime

import pytest
import yaml
from anthropic._data import DEPRECATED_MODELS

from tests.support.workspace import MODEL, TOOLSET

CUSTOM = {"type": "custom", "name": "t", "description": "d", "input_schema": {"type": "object"}}


def problems(project, *arguments, code=0):
    return project.ant("validate", "--format", "json", *arguments, code=code).json()["problems"]


@pytest.mark.parametrize(
    ("line", "is_cut"),
    [
        ("description: Posts to the #releases channel", True),
        ("description: See #123", True),
        ("description: #releases bot", True),
        ("description: Posts to\n  the #releases channel", True),
        ("name: Team #1", True),
        ("metadata:\n  purpose: posts to #ops", True),
        ("description: Posts updates # shown in the Console", False),
        ("description: Posts updates  #shown in the Console", False),
        ("description: Posts updates #TODO: say where", False),
        ("description: Posts updates. #shown in the Console", False),
        ('description: "Posts to #releases" #quoted', False),
        ("description: |\n  Posts to #releases", False),
        ("description: Writes C# and F#", False),
        ("name: poster #short", False),
    ],
)
def test_text_that_yaml_takes_for_a_comment_is_a_warning(project, line, is_cut):
    project.write("agents/a.md", f"---\nmodel: {MODEL}\n{line}\n---\nWork.")

    found = [(p["severity"], p["line"], "comment" in p["message"]) for p in problems(project)]

    assert found == [("warning", 3 + line.count("\n"), True)] * is_cut


def test_a_skill_s_description_is_cut_the_same_way(project):
    project.write("s/SKILL.md", "---\nname: s\ndescription: Posts to #releases\n---\n")

    [problem] = problems(project)

    assert (problem["file"], problem["line"], problem["column"]) == ("s/SKILL.md", 3, 23)


def test_a_skill_over_30_mb_is_a_warning(project):
    project.skill("big")
    for name in "ab":
        with project.write(f"skills/big/{name}.bin", b"").open("wb") as file:
            file.truncate(15_500_000)

    [problem] = problems(project)

    assert (problem["severity"], "31.0 MB" in problem["message"]) == ("warning", True)


@pytest.mark.parametrize(
    ("written", "allowed", "asking"),
    [
        ("Read, Grep", ["read", "grep"], []),
        ("read grep", ["read", "grep"], []),
        ("[Read, WebFetch, web_search]", ["read", "web_fetch", "web_search"], []),
        ("Edit, MultiEdit, Task", ["edit"], []),
        ("Read, Bash(git diff:*), Bash(git log, status)", ["read", "bash"], ["bash"]),
    ],
)
def test_the_remedy_for_tools_listed_by_name_gives_just_those(project, written, allowed, asking):
    project.write("agents/a.md", f"---\nmodel: {MODEL}\ntools: {written}\n---\nWork.")
    [problem] = problems(project, code=1)

    project.agent("a", tools=[yaml.safe_load(re.search(r"\{type.*?\]\}", problem["remedy"])[0])])
    project.apply()

    [toolset] = project.stored("agents/a.md")["tools"]
    assert toolset["default_config"]["enabled"] is False
    assert [config["name"] for config in toolset["configs"] if config["enabled"]] == allowed
    assert [c["name"] for c in toolset["configs"] if c["permission_policy"]["type"] == "always_ask"] == asking


def test_a_notice_passes_strict_and_is_not_repeated_by_later_plans(project):
    project.agent("a", tools=[TOOLSET, CUSTOM])
    project.resource("environments/e.yaml", name="e")
    schedule = {"type": "cron", "expression": "0 9 * * *", "timezone": "UTC"}
    project.resource(
        "deployments/d.md",
        "Go.",
        agent="../agents/a.md",
        environment_id="../environments/e.yaml",
        schedule=schedule,
    )

    assert "notice: ./agents/a.md has a custom tool" in project.apply().err

    assert [problem["severity"] for problem in problems(project, "--strict")] == ["notice"]
    project.assert_converged()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("tools: Read, mcp__gh__get_issue", {None: ["read"], "gh": ["get_issue"]}),
        (
            "tools: [Read, Bash, mcp__gh]\ndisallowedTools: Bash, mcp__gh__rm",
            {None: ["read"], "gh": ["*", "-rm"]},
        ),
        ("disallowedTools: [Write, 'Bash(rm:*)']", {None: ["*", "-write", "bash?"]}),
        ("tools: Read, mcp__gh__get\ndisallowedTools: mcp__*", {None: ["read"]}),
        ("tools: mcp__gh__*\ndisallowedTools: mcp__gh__delete_*", {"gh": []}),
    ],
)
def test_the_remedy_keeps_mcp_tools_and_denials(project, written, meant):
    project.write("agents/a.md", f"---\nmodel: {MODEL}\n{written}\n---\nWork.")
    remedy = next(each["remedy"] for each in problems(project, code=1) if each["severity"] == "error")
    tools = yaml.safe_load(re.search("`(tools: .*?)`", remedy)[1])["tools"]

    def summary(toolset):
        is_open = "default_config" not in toolset
        return ["*"] * is_open + [
            "-" * (not config["enabled"]) + config["name"] + "?" * ("permission_policy" in config)
            for config in toolset.get("configs", [])
            if is_open or config["enabled"]
        ]

    assert {toolset.get("mcp_server_name"): summary(toolset) for toolset in tools} == meant
    servers = [{"type": "url", "name": name, "url": "https://mcp.example/"} for name in meant if name]
    project.agent("a", tools=tools, mcp_servers=servers)
    project.ant("validate", "--strict")


@pytest.mark.parametrize(("model", "end"), DEPRECATED_MODELS.items())
def test_a_model_that_the_sdk_calls_deprecated_draws_a_warning_with_its_date(project, model, end):
    project.agent("a", model=model)
    [problem] = problems(project)
    day = datetime.strptime(re.sub(r"(?<=\d)[a-z]{2}", "", end), "%B %d, %Y").date()
    assert (problem["severity"], str(day) in problem["message"]) == ("warning", True)
