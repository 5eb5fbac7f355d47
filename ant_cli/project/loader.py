"""Loading a project: the files that were named, those that are tracked, and everything they refer to."""

import heapq
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ant_cli.kinds import AGENT, rank
from ant_cli.problems import Failure, Location, Problem, Severity, collecting, failure, notice, warning
from ant_cli.project.bodies import build_body, denied_names, splice_includes
from ant_cli.project.discover import (
    Files,
    expand,
    is_candidate,
    is_glob,
    own_files,
    skill_folder,
    skipped_as_own,
)
from ant_cli.project.documents import DATA_SUFFIXES, MARKDOWN_SUFFIXES, Parse, parse_document, unmerged_text
from ant_cli.project.inference import infer, is_documentation, is_eval_case
from ant_cli.project.layout import SKILL_FILE, Layout, absolute, is_url
from ant_cli.project.names import join_names
from ant_cli.project.prompts import assemble_prompt
from ant_cli.project.references import Linker, paths_for_ids
from ant_cli.project.resources import Resource
from ant_cli.project.skills import read_skill
from ant_cli.project.yaml.located import LocatedList, bind_variables
from ant_cli.values import as_object

FetchSkill = Callable[[str, Location], Resource]
# Changes each resource as it is loaded, and so before what it refers to is. It adds to the problems.
Variation = Callable[[Resource, list[Problem]], Resource]


@dataclass(frozen=True)
class Project:
    layout: Layout
    # By key, in dependency order unless `problems` has an error that prevents one.
    resources: dict[str, Resource]
    problems: Sequence[Problem]
    # Tracked keys outside the root whose whole folder is missing, so the file may never have been deleted.
    out_of_reach: frozenset[str] = frozenset()
    # Under --only: the keys that it selects, and the resources that it does not.
    only: frozenset[str] | None = None
    left_out: Mapping[str, Resource] = field(default_factory=dict)

    def orphans(self, tracked: Iterable[str]) -> list[str]:
        return [key for key in tracked if key not in self.resources and key not in self.left_out]


def read_project(
    layout: Layout,
    arguments: Iterable[str],
    tracked: Iterable[str],
    fetch_skill: FetchSkill,
    environ: Mapping[str, str],
    variations: Sequence[Variation] = (),
    parse: Parse = parse_document,
) -> Project:
    """As much as can be loaded, whatever is wrong with the rest."""
    loader = _Loader(Files(layout, parse), fetch_skill, environ)
    out_of_reach = set()
    for key in tracked:
        path = layout.path_for(key)
        if not is_url(key) and (skill_folder(path) or is_candidate(path)):
            loader.want(key)
        elif key.startswith("../") and not os.path.isdir(path.parent):
            out_of_reach.add(key)
    for argument in arguments:
        loader.want_argument(layout.cwd, argument)
    loader.load_wanted(variations)

    circles = list(cycles(loader.resources))
    # A broken file is met once for each file that refers to it.
    problems = list(dict.fromkeys([*loader.problems, *circles, *_namesakes(loader.resources.values())]))
    resources = loader.resources if circles else dependency_order(loader.resources)
    return Project(layout, resources, problems, frozenset(out_of_reach))


class _Loader:
    def __init__(self, files: Files, fetch_skill: FetchSkill, environ: Mapping[str, str]) -> None:
        self.resources: dict[str, Resource] = {}
        self.problems: list[Problem] = []
        self._layout = files.layout
        self._fetch_skill = fetch_skill
        self._environ = environ
        self._files = files
        self._own_files = own_files(files.layout)
        self._wanted: dict[str, Location | None] = {}
        self._queue: deque[str] = deque()

    def want(self, key: str, referenced_at: Location | None = None) -> None:
        if key not in self._wanted:
            self._wanted[key] = referenced_at
            self._queue.append(key)

    def want_argument(self, cwd: Path, argument: str) -> None:
        try:
            if is_url(argument):
                raise failure(f"{argument} is a URL, not a path", "list it in the `skills` of an agent")
            paths = expand(cwd, argument, None)
        except Failure as error:
            [problem] = error.problems
            if is_glob(cwd, argument) and any(self._files.walk(cwd)):
                remedy = (
                    "give `.` in its place, as in `ant apply .`, for the resources in and below this folder"
                )
                problem = replace(problem, remedy=remedy)
            self.problems.append(problem)
            return
        for path in paths:
            with collecting(self.problems):
                for found in self._resources_at(self._layout.reached(path)):
                    self.want(key := self._layout.key_for(found))
                    if os.path.islink(found) and self._layout.path_for(key).name != found.name:
                        remedy = "for a second resource, copy the file"
                        self.problems.append(
                            notice(f"this is {key} by another name", remedy, Location(found))
                        )

    def load_wanted(self, variations: Sequence[Variation]) -> None:
        while self._queue:
            key = self._queue.popleft()
            with collecting(self.problems):
                resource = self._load(key)
                for vary in variations:
                    resource = vary(resource, self.problems)
                self.resources[key] = resource
                for reference in resource.references:
                    self.want(reference.key, reference.location)

    def _resources_at(self, path: Path) -> Iterator[Path]:
        if folder := skill_folder(path):
            yield folder
        elif os.path.isdir(path):
            yield from self._files.walk(path)
        elif self._layout.key_for(path) in self._wanted:
            yield path
        elif skipped := skipped_as_own(path, self._layout):
            self.problems.append(skipped)
        elif not is_candidate(path):
            remedy = f"name files that end in {', '.join(MARKDOWN_SUFFIXES + DATA_SUFFIXES)}, or folders"
            raise failure("this is not a resource file", remedy, Location(path))
        elif is_documentation(self._files.document(path)):
            self.problems.append(notice("skipped, since it has no frontmatter", location=Location(path)))
        elif is_eval_case(path, as_object(self._files.document(path).data)):
            self.problems.append(notice("skipped, since it is an eval's case", location=Location(path)))
        else:
            yield path

    def _load(self, key: str) -> Resource:
        if is_url(key) and (referenced_at := self._wanted[key]):
            return self._fetch_skill(key, referenced_at)
        path = self._layout.path_for(key)
        if folder := skill_folder(path):
            skill = read_skill(key, folder, self._own_files)
            self.problems.extend(_unmerged_files(skill))
            return skill
        return file_resource(path, self._files, self._environ, self.problems)


def _unmerged_files(skill: Resource) -> Iterator[Problem]:
    """Only those that git is still merging, since a skill may hold any file."""
    for name, content in skill.bundle.files.items() if skill.bundle else ():
        if b"<<<<<<< " in content:
            found = unmerged_text(content.decode(errors="replace"), Location(skill.file.parent / name))
            yield from (problem for problem in found if problem.severity is Severity.ERROR)


def _namesakes(resources: Iterable[Resource]) -> Iterator[Problem]:
    by_name = defaultdict(list)
    for agent in sorted(resources, key=lambda resource: resource.key):
        if agent.kind is AGENT and isinstance(agent.name, str):
            by_name[agent.name].append(agent)
    for *others, last in by_name.values():
        if others:
            yield warning(
                f"{last.key} has the same name as {join_names(agent.key for agent in others)}",
                "give each a `name` of its own, which is how the Console, usage and --adopt tell them apart",
                last.locate(("name",)),
            )


def file_resource(path: Path, files: Files, environ: Mapping[str, str], problems: list[Problem]) -> Resource:
    """One file's resource, without loading what it refers to."""
    document, layout = files.document(path), files.layout
    problems.extend(document.problems)
    inferred = infer(document)
    kind, body = inferred.kind, build_body(document, inferred, problems)
    parts = assemble_prompt(body, document, layout, problems) if kind is AGENT else ()
    for name in kind.includes:
        if isinstance(entries := body.get(name), LocatedList):
            body[name] = splice_includes(entries, path.parent, files, problems, denied_names(body))
    body = bind_variables(body, environ, problems)
    linker = Linker(path, files, problems)
    for site in kind.sites:
        body = linker.link(body, site)
    problems.extend(paths_for_ids(body))
    is_unnamed = kind.name_field not in document.data
    return Resource(layout.key_for(path), kind, path, body, has_default_name=is_unnamed, prompt_parts=parts)


def dependency_order(resources: Mapping[str, Resource]) -> dict[str, Resource]:
    """Of the resources whose dependencies are listed already, the least by kind and key comes next."""
    sorter = TopologicalSorter({key: resources.keys() & r.dependencies for key, r in resources.items()})
    sorter.prepare()
    ready: list[tuple[int, str]] = []
    ordered: dict[str, Resource] = {}
    while sorter.is_active():
        for key in sorter.get_ready():
            heapq.heappush(ready, (rank(resources[key].kind), key))
        _, key = heapq.heappop(ready)
        ordered[key] = resources[key]
        sorter.done(key)
    return ordered


def cycles(resources: Mapping[str, Resource]) -> Iterator[Problem]:
    graph = {key: resource.dependencies for key, resource in resources.items()}
    while cycle := _first_cycle(graph):
        # Each file is reported once, however many circles it is in.
        for key in cycle[1:]:
            del graph[key]
        reference = next(ref for ref in resources[cycle[0]].references if ref.key == cycle[1])
        yield Problem(
            f"these files refer to each other in a circle: {' → '.join(cycle)}",
            "remove one of the references; an agent that another lists cannot list agents itself",
            reference.location,
        )


def _first_cycle(graph: Mapping[str, tuple[str, ...]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # graphlib lists each file before the one that refers to it.
        return list(reversed(error.args[1]))
    return []


def narrowed(project: Project, cwd: Path, paths: Sequence[str], tracked: Iterable[str]) -> Project:
    """A path may be a folder, a glob, shared text, a tracked file that is gone, or the lockfile alone."""
    keys = {*project.resources, *tracked}
    only: set[str] = set()
    for text in paths:
        path = absolute(cwd, text)
        wanted = project.layout.key_for(path.parent if path.name == SKILL_FILE else path)
        folder = "./" if wanted == "./." else f"{wanted}/"
        matches = {
            key for key in keys if key in (wanted, text) or key.startswith(folder) or fnmatchcase(key, wanted)
        }
        matches |= {key for key, resource in project.resources.items() if wanted in resource.shared_text}
        if not matches and path != project.layout.lockfile:
            raise failure(
                f"--only {text} matches no resource", "give the path of a resource, or of a folder of them"
            )
        only |= matches
    # Dependents come later, so going backwards meets each before what it needs.
    for key in reversed(project.resources):
        if key in only:
            only.update(project.resources[key].dependencies)
    return replace(
        project,
        resources={key: resource for key, resource in project.resources.items() if key in only},
        left_out={key: resource for key, resource in project.resources.items() if key not in only},
        only=frozenset(only),
    )
