"""`ant.yaml`: each target that a project can be applied to, such as staging, and what differs there."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ant_cli.problems import Failure, Location, Problem, closest, failure
from ant_cli.project.discover import is_resource_called_ant
from ant_cli.project.documents import read_document
from ant_cli.project.layout import LOCKFILE_NAME, TARGETS_FILE, Layout, of_target
from ant_cli.project.names import join_names
from ant_cli.project.resources import variables_in
from ant_cli.project.yaml.located import LocatedMapping, bind_variables
from ant_cli.values import EnvValue, Json, describe_type

# It becomes part of a file's name, on any system.
_NAME = re.compile(r"(?=.{1,64}\Z)[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*")
_STEP = re.compile(r"(?:^|\.)(?P<member>[^.\[\]]+)|(?!^)\[(?P<selector>.+?)\](?=$|[.\[])")


@dataclass(frozen=True)
class Selector:
    """Picks an entry of a list by what a plan calls it."""

    name: str


@dataclass(frozen=True)
class Override:
    field: str
    steps: tuple[str | Selector, ...]
    # None stands for deleting the line. Variables are not bound yet.
    value: Json
    location: Location


@dataclass(frozen=True)
class FileOverrides:
    """One entry of `set`."""

    pattern: str
    location: Location
    overrides: Sequence[Override]


@dataclass(frozen=True)
class Target:
    name: str
    profile: str | None
    suffix: str
    suffix_at: Location
    files: Sequence[FileOverrides]

    @property
    def changes_files(self) -> bool:
        return bool(self.suffix or self.files)


def find_target(root: Path, name: str) -> Target:
    targets, location = read_targets(root), Location(root / TARGETS_FILE, 1)
    if name in targets:
        return targets[name]
    if not targets:
        remedy = f"declare it in {TARGETS_FILE}, at the project's root: `targets: {{{name}: {{}}}}`"
        raise failure(
            f"there is no target called {name}", remedy, location if location.file.exists() else None
        )
    near = closest(name, targets)
    known = f"the targets are {join_names(targets)}; without --target, the files apply as written"
    raise failure(f"there is no target called {name}", f"did you mean {near}?" if near else known, location)


def read_targets(root: Path) -> dict[str, Target]:
    path = root / TARGETS_FILE
    if not os.path.lexists(path) or is_resource_called_ant(path):
        return {}
    reader, document = _Reader(), read_document(path)
    top = reader.mapping(document.data, TARGETS_FILE, Location(path, 1), keys=["targets"])
    declared = reader.mapping(top.get("targets"), "`targets`", top.at.get("targets"))
    targets = {name: reader.target(name, fields, at) for name, fields, at in declared.located()}
    reader.problems.extend(_name_problems(declared))
    if reader.problems:
        raise Failure(*reader.problems)
    return targets


def bypassed_target(layout: Layout) -> Iterator[Problem]:
    """For a run with --lock-file, which would undo in a target's resources all that the target changes."""
    with suppress(Failure):
        for name, target in read_targets(layout.root).items():
            if target.changes_files and layout.lockfile == of_target(layout.root / LOCKFILE_NAME, name):
                message = f"this is the lockfile of the target {name}, whose `set` and `suffix` are left out"
                yield Problem(
                    message, f"use --target {name} in place of --lock-file", Location(layout.lockfile)
                )


def variables_of_targets(root: Path, environ: Mapping[str, str]) -> list[EnvValue]:
    """To hide them. A target's resources can be shown without --target, in a workspace that is shared."""
    with suppress(Failure):
        entries = (entry for target in read_targets(root).values() for entry in target.files)
        values = [bind_variables(it.value, environ, []) for entry in entries for it in entry.overrides]
        return variables_in(values)
    return []


def _name_problems(declared: LocatedMapping) -> Iterator[Problem]:
    by_lower_case: dict[str, str] = {}
    for name, _, at in declared.located():
        if not _NAME.fullmatch(name):
            remedy = "use up to 64 letters and digits, with `-`, `_` or `.` between them"
            yield Problem(f"the target's name `{name}` cannot be part of its lockfile's name", remedy, at)
        elif (first := by_lower_case.setdefault(name.lower(), name)) != name:
            yield Problem(
                f"`{name}` and `{first}` would share a lockfile where case is ignored", "rename one", at
            )


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def target(self, name: str, value: Json, at: Location) -> Target:
        fields = self.mapping(value, f"the target `{name}`", at, keys=["profile", "suffix", "set"])
        files = [
            FileOverrides(pattern, pattern_at, list(self._overrides(pattern, overrides, pattern_at)))
            for pattern, overrides, pattern_at in self.mapping(
                fields.get("set"), "`set`", fields.at.get("set")
            ).located()
        ]
        profile, suffix = self._text(fields, "profile"), self._text(fields, "suffix")
        return Target(name, profile or None, suffix, fields.at.get("suffix", at), files)

    def mapping(
        self, value: Json, what: str, at: Location | None, keys: Collection[str] = ()
    ) -> LocatedMapping:
        if not isinstance(value, LocatedMapping):
            if value is not None:
                message = f"{what} must be a mapping, not {describe_type(value)}"
                self.problems.append(Problem(message, "write `key: value` lines, indented below it", at))
            return LocatedMapping()
        for key, _, key_at in value.located():
            if keys and key not in keys and not key.startswith("$"):
                near = closest(key, keys)
                remedy = (
                    f"did you mean `{near}`?" if near else f"it takes {', '.join(f'`{k}`' for k in keys)}"
                )
                self.problems.append(Problem(f"`{key}` is not a key of {what}", remedy, key_at))
        return value

    def _text(self, fields: LocatedMapping, key: str) -> str:
        value = fields.get(key)
        if value is None or (type(value) is str and value.strip() and value.isprintable()):
            return value or ""
        remedy = "write it out on one line, in quotes if it starts with a space or a bracket"
        self.problems.append(Problem(f"`{key}` must be text", remedy, fields.at[key]))
        return ""

    def _overrides(self, pattern: str, value: Json, at: Location) -> Iterator[Override]:
        if value is None:
            self.problems.append(
                Problem(f"nothing is set for {pattern}", "add `field: value` lines below it", at)
            )
        for field, new, field_at in self.mapping(value, f"what is set for {pattern}", at).located():
            matches = list(_STEP.finditer(field))
            if field.startswith(".") or not matches or "".join(match[0] for match in matches) != field:
                remedy = "write it as a plan prints it, such as `model.id` or `mcp_servers[github].url`"
                self.problems.append(Problem(f"`{field}` is not the path of a field", remedy, field_at))
            else:
                yield Override(
                    field, tuple(m["member"] or Selector(m["selector"]) for m in matches), new, field_at
                )
