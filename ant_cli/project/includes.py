"""Splicing shared tool and MCP server definitions into an agent."""

import os
from collections.abc import Iterator
from pathlib import Path

from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.project.discover import Files, expand, is_glob
from ant_cli.project.documents import is_data
from ant_cli.project.layout import is_url
from ant_cli.project.located import LocatedList
from ant_cli.values import EnvValue, Json, describe_type


def splice_includes(entries: LocatedList, base: Path, files: Files, problems: list[Problem]) -> LocatedList:
    spliced = LocatedList()
    for entry, location in entries.located():
        if not isinstance(entry, str):
            spliced.put(entry, location)
            continue
        try:
            if isinstance(entry, EnvValue):
                raise failure("`!env` cannot name a file to include", "write the path out", location)
            for path in _included_paths(entry.strip(), base, location):
                for item, item_location in _included_items(path, files, location):
                    spliced.put(item, item_location)
                problems.extend(files.document(path).problems)
        except Failure as error:
            problems.extend(error.problems)
            # It keeps its place, so that validation does not also report the tools as missing.
            spliced.put(entry, location)
    return spliced


def _included_paths(pattern: str, base: Path, location: Location) -> list[Path]:
    remedy = "text in this list is the path of a .yaml or .json file; define anything else as `- type: ...`"
    if pattern.lower() in (*BUILT_IN_TOOLS, BUILT_IN_TOOLSET):
        remedy = f"`{{type: {BUILT_IN_TOOLSET}}}` gives every built-in tool, and its `configs` turn some off"
        raise failure(f"{pattern} cannot be listed by name alone", remedy, location)
    if is_url(pattern):
        raise failure("a URL cannot be included", remedy, location)
    if not is_glob(base, pattern) and not is_data(Path(pattern)):
        raise failure(f"{pattern} is not a YAML or JSON file", remedy, location)
    paths = [path for path in expand(base, pattern, location) if is_data(path) and os.path.isfile(path)]
    if not paths:
        raise failure(f"{pattern} matches no YAML or JSON file", remedy, location)
    return paths


def _included_items(path: Path, files: Files, included_at: Location) -> Iterator[tuple[Json, Location]]:
    data = files.document(path).data
    if files.is_resource(path):
        message = f"{path.name} cannot be included, because its name, folder or `type` makes it a resource"
        raise failure(message, "move it to a folder such as tools/", included_at)
    if data == {}:
        return
    for item, location in data.located() if isinstance(data, LocatedList) else [(data, Location(path, 1))]:
        if not isinstance(item, dict):
            message = f"an included file holds a mapping or a list of them, but this is {describe_type(item)}"
            raise failure(message, "write the definition here; includes do not nest", location)
        yield item, location
