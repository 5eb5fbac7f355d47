"""`--only`: a project cut down to some resources and what they need."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.problems import failure
from ant_cli.project.layout import absolute
from ant_cli.project.loader import Project
from ant_cli.project.places import SKILL_FILE


def narrowed(project: Project, cwd: Path, paths: Sequence[str], tracked: Iterable[str]) -> Project:
    """A path may be a folder, a glob, or a tracked file that is gone."""
    keys = {*project.resources, *tracked}
    only: set[str] = set()
    for text in paths:
        path = absolute(cwd, text)
        wanted = project.layout.key_for(path.parent if path.name == SKILL_FILE else path)
        folder = "./" if wanted == "./." else f"{wanted}/"
        matches = {
            key for key in keys if key in (wanted, text) or key.startswith(folder) or fnmatchcase(key, wanted)
        }
        if not matches:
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
