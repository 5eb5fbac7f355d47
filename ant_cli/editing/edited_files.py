"""Reading resource files without loading a project: as they would be after an edit, and offline."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ant_cli.editing.changes import FileChange
from ant_cli.problems import Failure
from ant_cli.project.discover import Files, is_candidate, own_files
from ant_cli.project.documents import Document, parse_document
from ant_cli.project.layout import LOCAL_LOCKFILE, Layout, is_url
from ant_cli.project.loader import file_resource
from ant_cli.project.lockfile import read_lockfile
from ant_cli.project.places import CASES_FOLDER
from ant_cli.project.resources import Resource
from ant_cli.project.text_files import decode
from ant_cli.values import EnvValue


class EditedFiles(Files):
    """The project's files, with these changes in place of what is on disk."""

    def __init__(
        self, layout: Layout, changes: Iterable[FileChange] = (), variables: Iterable[EnvValue] = ()
    ) -> None:
        super().__init__(layout)
        self._edited = {change.path: change.after for change in changes}
        self._environ = {variable.name: str(variable) for variable in variables if variable.is_set}

    def document(self, path: Path) -> Document:
        content = self._edited.get(path)
        return super().document(path) if content is None else parse_document(decode(content, path), path)

    def resource(self, path: Path) -> Resource:
        """What cannot be resolved is left out, since it does not bear on an edit to something else."""
        return file_resource(path, self.layout, self, self._environ, problems=[])


def files_under(folder: Path, layout: Layout) -> Iterator[Path]:
    return filter(is_candidate, Files(layout, loose_agents=True).walk(folder))


def among_project_files(layout: Layout, paths: Iterable[Path]) -> list[Path]:
    """Those that a lockfile of the project tracks, what those include, its targets and its cases."""
    lockfiles = filter(
        os.path.exists, (layout.lockfile, layout.root / LOCAL_LOCKFILE, *layout.other_lockfiles())
    )
    tracked = {layout.path_for(key) for path in lockfiles for key in read_lockfile(path).entries}
    ours, files = {*tracked, *own_files(layout), layout.root / CASES_FOLDER}, EditedFiles(layout)
    for path in filter(is_candidate, tracked):
        with suppress(Failure):
            ours.update(at.file for at in files.resource(path).include_locations)
    real = {path.resolve() for path in ours}
    return [path for path in paths if not real.isdisjoint((path.resolve(), *path.resolve().parents))]


def project_files(layout: Layout, tracked: Iterable[str]) -> list[Path]:
    """Every file that is a resource or could be applied as one."""
    paths = (layout.path_for(key) for key in tracked if not is_url(key))
    return sorted({*filter(is_candidate, paths), *files_under(layout.root, layout)})
