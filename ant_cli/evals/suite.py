"""Finding a project's cases, and what is wrong with them that no one file shows."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.evals.cases import Case, read_cases
from ant_cli.evals.checks import AgentRef, CostCheck, ThreadCheck, ToolCheck, flattened, may_be_of_server
from ant_cli.kinds import AGENT
from ant_cli.kinds.agent import BUILT_IN_TOOLS
from ant_cli.problems import Failure, Location, Problem, Severity, warning
from ant_cli.project.discover import Files, expand, folders_of_cases
from ant_cli.project.documents import is_markdown
from ant_cli.project.inference import is_eval_case
from ant_cli.project.layout import CASES_FOLDER, SKILL_FILE, Layout, infer_from_path, is_in_kind_folder
from ant_cli.project.resources import Resource
from ant_cli.project.text_files import read_text
from ant_cli.validation.findings import did_you_mean, quoted
from ant_cli.values import as_list, as_object

_CASE_KEY = re.compile(r"""^\W{0,8}(?:agent|checks)["']?[ \t]*:""", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Suite:
    cases: Sequence[Case]
    problems: Sequence[Problem]


def read_suite(layout: Layout, cwd: Path, arguments: Sequence[str], environ: Mapping[str, str]) -> Suite:
    """A file that is named is a case. A folder is searched for them."""
    files, problems = Files(layout), list[Problem]()
    paths: list[Path] = []
    for argument in arguments:
        try:
            for path in (named := expand(cwd, argument, None)):
                if path.is_dir():
                    paths.extend(find_case_files(path, files))
                # A shell's evals/* also names a README, rows and scripts.
                elif is_case_file(path, files) or len(arguments) == len(named) == 1:
                    paths.append(path)
        except Failure as error:
            problems.extend(error.problems)
    cases: dict[str, Case] = {}
    for path in map(layout.path_for, dict.fromkeys(map(layout.key_for, paths))):
        if not is_markdown(path):
            problems.append(
                Problem("a case is a Markdown file", "name a .md file, or a folder", Location(path))
            )
            continue
        if files.is_resource(path) and not is_case_file(path, files):
            remedy = (
                f"name cases or their folder, such as {CASES_FOLDER}/; a case names its agent in `agent:`"
            )
            problems.append(Problem("this is a resource, and not a case", remedy, Location(path)))
            continue
        problems.extend(_looks_like_resource(path))
        for case in read_cases(path, files, environ, problems):
            if cases.setdefault(case.name, case) is not case:
                problems.append(Problem(f"another case is called {case.name}", "rename one", Location(path)))
    return Suite(list(cases.values()), problems)


def find_case_files(top: Path, files: Files) -> Iterator[Path]:
    for folder, names in folders_of_cases(top, files.layout):
        if SKILL_FILE not in names:
            yield from (folder / name for name in names if is_case_file(folder / name, files))


def is_case_file(path: Path, files: Files) -> bool:
    """In an evals folder, doubt goes in a case's favour: one that is passed over can never fail."""
    if not is_markdown(path) or path.stem.lower() == "readme" or not os.path.isfile(path):
        return False
    is_among_cases = CASES_FOLDER in Path(files.layout.key_for(path)).parts
    try:
        text = read_text(path)
    except Failure:
        return is_among_cases
    if not _CASE_KEY.search(text):
        return False
    with suppress(Failure):
        if is_eval_case(path, as_object(files.document(path).data)):
            return True
        return is_among_cases and not files.is_resource(path)
    return is_among_cases or "\nchecks:" in text


def _looks_like_resource(path: Path) -> Iterator[Problem]:
    if inferred := infer_from_path(path):
        said = f"the official tool's folder search would take this case for {inferred.kind.with_article}"
        if is_in_kind_folder(path):
            yield warning(said, f"move it out of {path.parent.name}/", Location(path))
        else:
            yield warning(
                said, f"give it a name that does not start with `{inferred.kind.name}`", Location(path)
            )


def unknown_names(cases: Sequence[Case], resources: Mapping[str, Resource]) -> Iterator[Problem]:
    """Names that nothing in the team has. A check that there is none of a misspelt tool could never fail."""
    for key in dict.fromkeys(case.agent.key for case in cases):
        if key in resources:
            its_cases = [case for case in cases if case.agent.key == key]
            yield from _unknown_in_team(its_cases, resources[key], resources)


def _unknown_in_team(
    cases: Sequence[Case], lead: Resource, resources: Mapping[str, Resource]
) -> Iterator[Problem]:
    """Each once, however many rows share it."""
    team = [lead, *(it for key in lead.dependencies if (it := resources.get(key)) and it.kind is AGENT)]
    # A member that is listed by its id may have any tool, and may be any file's agent.
    if any(found.startswith("agent_") for found in lead.pasted_ids()):
        return
    tools = [as_object(tool) for agent in team for tool in as_list(agent.template.get("tools"))]
    custom = [str(tool.get("name")) for tool in tools if tool.get("type") == "custom"]
    for name, location in {(name, it[0].location): None for case in cases for name, it in case.tools.items()}:
        if name not in custom:
            remedy = did_you_mean(name, custom) or "take it out; only a custom tool is answered from here"
            yield warning(f"no agent in the team has a custom tool {quoted(name)}", remedy, location)
    servers = [str(tool.get("mcp_server_name")) for tool in tools if tool.get("type") == "mcp_toolset"]
    known = [*custom, *BUILT_IN_TOOLS]
    for pattern, path in {(pattern, case.path): None for case in cases for pattern in case.allow}:
        yield from _unknown_tool(pattern, known, servers, Location(path))
    checks = flattened(check for case in cases for check in case.checks)
    for check in dict.fromkeys(it for it in checks if isinstance(it, ThreadCheck | ToolCheck | CostCheck)):
        found: list[Problem] = []
        if check.who:
            found += _outsider(check.who, team)
        if isinstance(check, ToolCheck):
            found += _unknown_tool(check.pattern, known, servers, check.location)
        # A check that asks for what is not there fails for all to see. One that forbids it would pass.
        is_seen = isinstance(check, ThreadCheck | ToolCheck) and check.bounds.least > 0
        yield from (problem if is_seen else replace(problem, severity=Severity.ERROR) for problem in found)


def _unknown_tool(
    pattern: str, known: Sequence[str], servers: Sequence[str], location: Location
) -> Iterator[Problem]:
    """An MCP server's tools are not known until it is asked."""
    if not any(fnmatchcase(name, pattern) for name in known) and not any(
        may_be_of_server(pattern, server) for server in servers
    ):
        near = did_you_mean(pattern, [*known, *(f"{it}.{pattern.partition('.')[2]}" for it in servers)])
        remedy = near or "name a built-in tool or one of the team's own"
        yield warning(f"no agent in the team has a tool {quoted(pattern)}", remedy, location)


def _outsider(who: AgentRef, team: Sequence[Resource]) -> Iterator[Problem]:
    if who.key and all(agent.key != who.key for agent in team):
        remedy = f"list it in the `multiagent` of {team[0].key}, or name another agent"
        yield warning(f"{who.key} is not in this case's team, so it never works", remedy, who.location)
