"""The tracked resources as a tree of who pins whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from ant_cli.project.lockfile import Entry
from ant_cli.values import JsonObject
from ant_cli.views.screen import Stream
from ant_cli.views.tables import Cell, branches, show_table
from ant_cli.views.text import version_label


class FileState(StrEnum):
    APPLIED = auto()
    EDITED = auto()
    UNTRACKED = auto()
    MISSING = auto()
    BROKEN = auto()
    # It needs a variable that is not set, a download, or a hash that the lockfile lacks.
    UNKNOWN = auto()


_MARKS: dict[FileState, Cell] = {
    FileState.APPLIED: "",
    FileState.EDITED: ("edited", "yellow"),
    FileState.UNTRACKED: ("not applied yet", "cyan"),
    FileState.MISSING: ("file is gone", "red"),
    FileState.BROKEN: ("has errors", "red"),
    FileState.UNKNOWN: ("cannot tell here", "dim"),
}


@dataclass(frozen=True)
class Standing:
    key: str
    entry: Entry | None
    state: FileState
    pins: Sequence[str]

    def as_json(self) -> JsonObject:
        entry = self.entry
        recorded = {
            "kind": entry and entry.kind.name,
            "id": entry and entry.id,
            "version": (entry and entry.version) or None,
        }
        return {"key": self.key, **recorded, "state": self.state, "pins": list(self.pins)}


def show_status(out: Stream, standings: Sequence[Standing]) -> None:
    by_key = {standing.key: standing for standing in standings}
    pinned = {key for standing in standings for key in standing.pins}
    expanded: set[str] = set()

    def below(standing: Standing) -> list[Standing]:
        """What a resource pins is drawn the first time only."""
        first = standing.key not in expanded
        expanded.add(standing.key)
        return [by_key[key] for key in standing.pins if first and key in by_key]

    def rows() -> Iterator[tuple[Cell, ...]]:
        # Files that refer to each other in a circle have no root, and come last.
        for root in sorted(standings, key=lambda standing: standing.key in pinned):
            for branch, standing in branches(root, below) if root.key not in expanded else ():
                entry = standing.entry
                recorded = (
                    (entry.kind.label, version_label(entry.version), entry.id) if entry else ("", "", "")
                )
                yield branch + standing.key, _MARKS[standing.state], *recorded

    show_table(out, ("file", "state", "kind", "version", "id"), rows())
