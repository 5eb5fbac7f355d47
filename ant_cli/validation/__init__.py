"""What the API would refuse, or might, found from the files alone.

`schema_walker` checks each resource against its kind's schema and returns the body with every faulty value
replaced by `UNKNOWN`. The other rules read that body, so they can trust its types and do not report a
mistake a second time.
"""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, SKILL, VAULT
from ant_cli.problems import Problem, Severity
from ant_cli.project.bodies import denied_names, names_tools, split_names, tools_remedy
from ant_cli.project.layout import infer_from_path
from ant_cli.project.resources import Resource
from ant_cli.validation.deployments import check_deployment, check_environment
from ant_cli.validation.findings import Finding, as_problems, refusal, remark
from ant_cli.validation.limits import check_limits
from ant_cli.validation.models import check_models
from ant_cli.validation.multiagent import check_multiagent
from ant_cli.validation.schema_walker import check_schema, with_sites_spelled_out
from ant_cli.validation.skills import check_skill, check_skill_names
from ant_cli.validation.tools import check_tools
from ant_cli.validation.typed_secrets import typed_secrets
from ant_cli.values import JsonObject

__all__ = ["validate"]

# `Read`, `Bash(git diff:*)` or `mcp__github__search`, and then a comma or nothing.
_STARTS_WITH_TOOL = re.compile(r"\s*(?:[A-Z][A-Za-z]+(?:\(.*?\))?|mcp__[\w*-]+|\*)\s*(?:,|$)")
_SUBAGENTS_FOLDER = (".claude", "agents")
_MODEL_ALIASES = (None, "inherit", "haiku", "opus", "sonnet")


def validate(resources: Mapping[str, Resource]) -> dict[str, list[Problem]]:
    """Problems by the key of the resource that has them. The load may have had errors of its own."""
    checked = {key: _checked(resource) for key, resource in resources.items() if resource.kind is not SKILL}
    bodies = {key: body for key, (body, _) in checked.items()}
    problems = {}
    for key, resource in resources.items():
        if resource.kind is SKILL:
            found = check_skill(resource, resources)
        else:
            findings = [*checked[key][1], *_broken_rules(resource, resources, bodies)]
            found = [*as_problems(findings, resource), *typed_secrets(resource)]
        if found:
            problems[key] = sorted(dict.fromkeys(found), key=_reading_order)
    return problems


def _checked(resource: Resource) -> tuple[JsonObject, list[Finding]]:
    if finding := _subagent_file(resource):
        return {}, [finding]
    body, findings = check_schema(with_sites_spelled_out(resource), resource.kind)
    # The loader has reported what is wrong with a vault's schema, in words that quote none of its values.
    return body, [] if resource.kind is VAULT else findings


def _broken_rules(
    resource: Resource, resources: Mapping[str, Resource], bodies: Mapping[str, JsonObject]
) -> Iterator[Finding]:
    body = bodies[resource.key]
    yield from check_limits(body, resource.kind)
    yield from _named_after_the_clone(resource)
    if resource.kind is AGENT:
        yield from check_models(body)
        yield from check_tools(body)
        yield from check_skill_names(body, resources)
        yield from check_multiagent(resource, resources, bodies)
    elif resource.kind is DEPLOYMENT:
        yield from check_deployment(resource.key, bodies)
    elif resource.kind is ENVIRONMENT:
        yield from check_environment(body)


def _named_after_the_clone(resource: Resource) -> Iterator[Finding]:
    """As with the official tool, `agent.md` takes its folder's name, and the root's is not in git."""
    if resource.has_default_name and resource.key == f"./{resource.file.name}":
        inferred = infer_from_path(resource.file)
        if inferred and inferred.default_name != resource.file.stem == inferred.kind.name:
            message = "this is named after the project's folder, so a clone in another folder renames it"
            yield remark((), message, f"give it a `{resource.kind.name_field}`")


def _reading_order(problem: Problem) -> tuple[str, int, int]:
    at = problem.location
    return (str(at.file), at.line or 0, at.column or 0) if at else ("", 0, 0)


def _subagent_file(resource: Resource) -> Finding | None:
    """A Claude Code subagent is Markdown with a name too. It gets one finding, and not one for each field."""
    if resource.kind is not AGENT:
        return None
    tools, model = resource.template.get("tools"), resource.template.get("model")
    denied = denied_names(resource.template)
    is_names = type(tools) is str and (_STARTS_WITH_TOOL.match(tools) or names_tools(tools))
    if is_names or (denied and tools is None):
        # With no `tools`, a subagent has them all.
        name, names = ("tools", split_names(str(tools))) if tools else ("disallowedTools", ["*"])
        fix = tools_remedy(names, denied) + (", and a model's full id" if model in _MODEL_ALIASES else "")
    elif model in _MODEL_ALIASES and resource.file.parts[-3:-1] == _SUBAGENTS_FOLDER:
        name, fix = "model", "give it a model's full id"
    else:
        return None
    message = "this looks like a Claude Code subagent, not a Managed Agent"
    return refusal((name,), message, f"leave the file out, convert a copy with `ant import`, or {fix}")


class Faults:
    """What each finding weighs: a fault in what is not being written is only a warning."""

    def __init__(
        self, resources: Mapping[str, Resource], *, enabled: bool = True, every_notice: bool = False
    ) -> None:
        """A plan gives a notice only about what it writes, so as not to repeat it on every run."""
        self._every_notice = every_notice
        self._by_key = validate(resources) if enabled else {}

    def if_written(self, written: Container[str]) -> list[Problem]:
        weighed = (
            replace(problem, severity=Severity.WARNING)
            if problem.severity is Severity.ERROR and key not in written
            else problem
            for key, problems in self._by_key.items()
            for problem in problems
            if problem.severity is not Severity.NOTICE or key in written or self._every_notice
        )
        # A fault in a shared include is found once for each agent that includes it.
        return list(dict.fromkeys(weighed))
