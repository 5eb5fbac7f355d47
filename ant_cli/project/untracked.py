"""Resource files that the lockfile does not know."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ant_cli.project.discover import TOOLING_FOLDERS, Files, skill_folder
from ant_cli.project.layout import Layout, is_url
from ant_cli.project.places import infer_from_path


def untracked_keys(layout: Layout, known: Collection[str]) -> list[str]:
    """Anywhere under the root."""
    keys = (layout.key_for(path) for path in Files(loose_agents=True).walk(layout.root))
    return sorted(key for key in keys if key not in known)


def untracked_neighbours(layout: Layout, known: Collection[str]) -> list[str]:
    """Only beside the known ones, which is quick enough to do on every plan."""
    paths = {layout.path_for(key) for key in known if not is_url(key)}
    folders = {path.parent for path in paths if path != layout.root}
    # With a folder for each agent, a new agent is in a new folder beside the others.
    homes = {
        path.parent
        for path in paths
        if (inferred := infer_from_path(path)) and inferred.default_name == path.parent.name
    }
    for parent in {home.parent for home in homes if home != layout.root}:
        folders.update(
            child for child in _children(parent) if os.path.isdir(child) and not skill_folder(child)
        )
    files = Files(loose_agents=True)
    strangers = (child for folder in folders for child in _children(folder) if child not in paths)
    found = (path for path in strangers if skill_folder(path) == path or files.is_resource(path))
    return sorted(map(layout.key_for, found))


def _children(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        names = os.listdir(folder)
        yield from (
            folder / name for name in names if not name.startswith(".") and name not in TOOLING_FOLDERS
        )
