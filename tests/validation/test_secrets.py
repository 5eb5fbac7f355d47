from dataclasses import replace

import pytest

from ant_cli.problems import Severity
from ant_cli.values import EnvValue
from tests.validation.cases import CUSTOM, configured, limited
from tests.validation.projects import (
    MCP_TOOLSET,
    SERVER,
    agent,
    deployment,
    load,
    problems_in,
    skill,
    vault,
    wording,
)

TOKEN = "ghp_" + "A1b2C3d4" * 4
OPAQUE = "9f8e7d6c5b4a39281706"


def repository(token):
    resource = {"type": "github_repository", "url": "https://github.com/o/r", "authorization_token": token}
    return deployment(resources=[resource])


def served(url):
    return agent(mcp_servers=[SERVER | {"url": url}], tools=[MCP_TOOLSET])


def with_fields(resources, key, **fields):
    return {**resources, key: replace(resources[key], template={**resources[key].template, **fields})}


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (repository(OPAQUE), "`!env NAME`"),
        (agent(metadata={"note": f"use {TOKEN}"}), "`!env NAME`"),
        (agent(metadata={"api_key": OPAQUE}), "`!env NAME`"),
        (served(f"https://a.example/?token={OPAQUE}"), "`!env NAME`"),
        (served(f"https://me:{OPAQUE}@a.example"), "`!env NAME`"),
        (vault(metadata={"github": TOKEN}), "through the API"),
        (skill(description=TOKEN), "remove it"),
    ],
)
def test_a_typed_secret_is_a_warning_that_does_not_repeat_it(tmp_path, files, advice):
    [problem] = problems_in(load(tmp_path, files))

    assert problem.severity is Severity.WARNING
    assert advice in problem.remedy
    assert "revoke" in problem.remedy
    assert TOKEN not in wording(problem)
    assert OPAQUE not in wording(problem)


def test_a_secret_in_a_prompt_is_found_on_its_own_line(tmp_path):
    files = {"agents/a.md": f"---\nmodel: claude-opus-5\n---\n\nWork.\nLog in with {TOKEN}.\n"}

    [problem] = problems_in(load(tmp_path, files))

    assert (problem.location.line, problem.location.column) == (6, 13)
    assert "`!env` does not work here" in problem.remedy


@pytest.mark.parametrize(
    "files",
    [
        agent(system="Keys look like sk-ant-api03-xxxxxxxxxxxx, or ghp_your_token_here."),
        agent(metadata={"design_token": "blue"}),
        agent(tools=[CUSTOM | {"input_schema": {"type": "object", "examples": [{"password": "12345678"}]}}]),
        repository("<your-token>"),
    ],
)
def test_what_only_resembles_a_secret_is_left_alone(tmp_path, files):
    assert problems_in(load(tmp_path, files)) == []


@pytest.mark.parametrize("secret", [TOKEN, OPAQUE])
def test_a_secret_in_the_wrong_place_is_not_quoted(tmp_path, secret):
    files = (
        configured({"name": secret}, model=secret, mcp_servers=[SERVER | {"name": secret}], **{secret: 1})
        | agent("b", tools=[MCP_TOOLSET | {"mcp_server_name": secret}], metadata={secret: 1})
        | vault(metadata={secret: "v" * 513})
    )

    problems = problems_in(load(tmp_path, files))

    assert len(problems) >= 7
    assert not any(secret in wording(problem) for problem in problems)


def test_a_value_from_the_environment_is_checked_but_only_named(tmp_path):
    resources = with_fields(
        load(tmp_path, deployment() | limited()),
        "./agents/a.json",
        model=EnvValue("MODEL", "private"),
        metadata={"token": EnvValue("TOKEN", TOKEN)},
        mcp_servers=[SERVER | {"url": EnvValue("URL", "https://private.example")}],
        tools=[MCP_TOOLSET],
    )

    model, host = map(wording, problems_in(resources))

    assert "`!env MODEL` is not a known model" in model
    assert "blocks `!env URL`" in host
    assert "private" not in model + host


def test_an_unset_variable_is_not_checked(tmp_path):
    unset = EnvValue("UNSET", None)
    resources = with_fields(
        load(tmp_path, agent()),
        "./agents/a.json",
        model={"id": unset, "effort": unset},
        mcp_servers=[SERVER | {"name": unset, "url": unset}],
        tools=[MCP_TOOLSET, {"type": unset}],
    )

    assert problems_in(resources) == []
