"""Resources from a load that had errors, and files of any shape."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from ant_cli.kinds import AGENT, DEPLOYMENT, VAULT
from ant_cli.kinds.agent import AGENT_FORM
from ant_cli.problems import Failure, Location
from ant_cli.project.resources import Reference, Resource
from ant_cli.project.skills import SkillFiles, skill_resource
from ant_cli.validation import validate
from ant_cli.values import EnvValue
from tests.support.workspace import MODEL, roster
from tests.validation.cases import ERRORS, OFF, PDF, VALID, WARNINGS
from tests.validation.projects import MESSAGE, SERVER, load, problems_in

WRITTEN_AT = Location(Path("a"), 3, 5)


def to(key):
    return Reference(key, AGENT_FORM, WRITTEN_AT, False, {})


def resources(kind, **templates):
    needed = {"name": "n", "model": MODEL} if kind is AGENT else {}
    return {key: Resource(key, kind, Path(key), needed | template) for key, template in templates.items()}


def listed_only(members):
    subagents = {"type": "enabled", "inline_agents": OFF, "predefined_agents": members}
    return {"multiagent": {"type": "multiagent_20261001", "subagents": subagents}}


@pytest.mark.parametrize(
    "loaded",
    [
        resources(AGENT, a={"multiagent": roster(to("absent"))}),
        resources(AGENT, a=listed_only([to("b")]), b=listed_only([to("c")]), c=listed_only([to("a")])),
        resources(AGENT, a=listed_only(None), b=listed_only([None]), c=listed_only(["./missing.md"])),
        resources(AGENT, a={"skills": None}),
        resources(AGENT, a={"tools": ["./missing.yaml"], "skills": [PDF], "mcp_servers": [SERVER]}),
        resources(
            DEPLOYMENT, d={"name": "d", "agent": None, "environment_id": None, "initial_events": [MESSAGE]}
        ),
        resources(VAULT, v={"token": 1, "metadata": {"k": 1}}),
    ],
)
def test_what_the_loader_reports_is_not_reported_again(loaded):
    assert validate(loaded) == {}


def test_a_github_skill_s_problem_is_shown_where_the_skill_is_listed():
    url = "https://github.com/o/r"
    files = SkillFiles(WRITTEN_AT, {"SKILL.md": b"---\nname: s\n---\n"})
    loaded = {
        url: skill_resource(url, Path("SKILL.md"), "r", files),
        **resources(AGENT, a={"skills": [to(url)]}),
    }

    [problem] = validate(loaded)[url]

    assert problem.location == WRITTEN_AT
    assert problem.message == f"{url}: the skill has no `description`"


def _places(value, path=()):
    if isinstance(value, dict | list):
        for step, member in list(value.items() if isinstance(value, dict) else enumerate(value))[:4]:
            yield (*path, step)
            yield from _places(member, (*path, step))


def _with(value, path, new):
    if not path:
        return new
    copy = dict(value) if isinstance(value, dict) else list(value)
    copy[path[0]] = _with(value[path[0]], path[1:], new)
    return copy


WORDS = st.sampled_from(
    ["type", "name", "id", "model", "tools", "enabled", "agent", "advisor", "self", "none"]
)
ANY_VALUE = st.recursive(
    st.sampled_from([None, True, 0, -1, 2**63, 0.5, "", "http://[", EnvValue("A", None), EnvValue("B", "b")])
    | WORDS
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    """Each distinct field that the cases use, as a project, the key of a resource in it, and a path."""
    root, found = tmp_path_factory.mktemp("cases"), {}
    # Smallest first, so that each field is tried in a project that is quick to validate.
    for files in sorted([*VALID.values(), *WARNINGS.values(), *ERRORS.values()], key=lambda f: len(str(f))):
        loaded = load(root, files)
        for key, resource in loaded.items():
            for path in _places(resource.template):
                found.setdefault((resource.kind, path), (loaded, key, path))
    return list(found.values())


@settings(max_examples=25)
@given(value=ANY_VALUE, start=st.integers(0, 3))
def test_any_value_in_any_field_gives_only_complete_problems(places, value, start):
    for loaded, key, path in places[start::4]:
        changed = replace(loaded[key], template=_with(loaded[key].template, path, value))

        for problem in problems_in(loaded | {key: changed}):
            assert problem.remedy
            assert problem.location.line
            assert problem.location.column


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from(["name", "description", "title"]), ANY_VALUE, min_size=1))
def test_any_frontmatter_in_a_skill_gives_only_complete_problems(fields):
    files = SkillFiles(WRITTEN_AT, {"SKILL.md": f"---\n{json.dumps(fields)}\n---\n".encode()})
    try:
        skill = skill_resource("s", Path("SKILL.md"), "s", files)
    except Failure:
        reject()

    assert all(problem.remedy and problem.location.line for problem in problems_in({"s": skill}))
