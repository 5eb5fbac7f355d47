"""The tracked resources as a tree of who pins whom."""

from collections.abc import Iterator, Sequence

from ant_cli.ops.status import FileState, FileStatus
from ant_cli.views.screen import Stream
from ant_cli.views.tables import Cell, branches, show_table
from ant_cli.views.text import version_label

_MARKS: dict[FileState, Cell] = {
    FileState.APPLIED: "",
    FileState.EDITED: ("edited", "yellow"),
    FileState.UNTRACKED: ("not applied yet", "cyan"),
    FileState.MISSING: ("file is gone", "red"),
    FileState.BROKEN: ("has errors", "red"),
    FileState.UNKNOWN: ("cannot tell here", "dim"),
}


def show_status(out: Stream, files: Sequence[FileStatus]) -> None:
    by_key = {file.key: file for file in files}
    pinned = {key for file in files for key in file.pins}
    expanded: set[str] = set()

    def below(file: FileStatus) -> list[FileStatus]:
        """What a resource pins is drawn the first time only."""
        first = file.key not in expanded
        expanded.add(file.key)
        return [by_key[key] for key in file.pins if first and key in by_key]

    def rows() -> Iterator[tuple[Cell, ...]]:
        # Files that refer to each other in a circle have no root, and come last.
        for root in sorted(files, key=lambda file: file.key in pinned):
            for branch, file in branches(root, below) if root.key not in expanded else ():
                entry = file.entry
                recorded = (
                    (entry.kind.label, version_label(entry.version), entry.id) if entry else ("", "", "")
                )
                yield branch + file.key, _MARKS[file.state], *recorded

    show_table(out, ("file", "state", "kind", "version", "id"), rows())
