"""What a command would do to the files, as values, and which files those can be."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from ant_cli.editing.rewrite import rewrite
from ant_cli.problems import Failure, Problem
from ant_cli.project.discover import Files, is_candidate, own_files
from ant_cli.project.layout import CASES_FOLDER, Layout, is_url
from ant_cli.project.loader import file_resource
from ant_cli.project.lockfile import Entry, read_lockfile
from ant_cli.project.text_files import decode, reading
from ant_cli.values import Json

_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")


@dataclass(frozen=True)
class FileChange:
    """None stands for a file that does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class Move:
    old: Path
    new: Path


@dataclass
class Changes:
    files: list[FileChange] = field(default_factory=list)
    # Lock entries by key. None removes one.
    entries: dict[str, Entry | None] = field(default_factory=dict)
    # Made after the edits, which therefore name the old paths.
    move: Move | None = None
    notes: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    """A text file as it was saved. Edits see LF and no byte order mark; `saved` puts both back."""

    path: Path
    content: bytes

    @property
    def text(self) -> str:
        return decode(self.content, self.path)

    def holding(self, fields: Json, prose: str | None = None) -> list[FileChange]:
        return self.changed_to(rewrite(self.text, self.path, fields, prose))

    def changed_to(self, text: str) -> list[FileChange]:
        return [] if text == self.text else [FileChange(self.path, self.content, self.saved(text))]

    def saved(self, text: str) -> bytes:
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        *lines, last = text.split("\n")
        endings = _endings(_LINE.findall(self.content.decode("utf-8-sig")), lines)
        return mark + ("".join(map(str.__add__, lines, endings)) + last).encode()


def read_source(path: Path) -> Source:
    with reading(path):
        return Source(path, path.read_bytes())


def _endings(old: Sequence[tuple[str, str]], lines: Sequence[str]) -> list[str]:
    """A line that stays keeps its own ending, and a new one takes the file's usual."""
    counts = Counter(ending for _, ending in old if ending)
    usual = max(counts, key=counts.__getitem__, default="\n")
    endings = [usual] * len(lines)
    if len(counts) > 1:
        matcher = SequenceMatcher(None, [line for line, _ in old], lines, autojunk=False)
        for was, now, size in matcher.get_matching_blocks():
            endings[now : now + size] = [ending or usual for _, ending in old[was : was + size]]
    return endings


def files_under(folder: Path, layout: Layout) -> Iterator[Path]:
    return filter(is_candidate, Files(layout, loose_agents=True).walk(folder))


def among_project_files(layout: Layout, paths: Iterable[Path]) -> list[Path]:
    """Those that a lockfile of the project tracks, what those include, its targets and its cases."""
    tracked = _tracked_paths(layout)
    ours, files = {*tracked, *own_files(layout), layout.root / CASES_FOLDER}, Files(layout)
    for path in filter(is_candidate, tracked):
        with suppress(Failure):
            resource = file_resource(path, files, {}, problems=[])
            ours.update((at.file for at in resource.include_locations), resource.shared_text.values())
    real = {path.resolve() for path in ours}
    return [path for path in paths if not real.isdisjoint((path.resolve(), *path.resolve().parents))]


def project_files(layout: Layout) -> list[Path]:
    """Every file that is a resource or could be applied as one."""
    return sorted({*filter(is_candidate, _tracked_paths(layout)), *files_under(layout.root, layout)})


def _tracked_paths(layout: Layout) -> set[Path]:
    lockfiles = (layout.lockfile, *layout.other_lockfiles(), *layout.local_lockfiles())
    keys = (key for path in lockfiles for key in read_lockfile(path).entries)
    return {layout.path_for(key) for key in keys if not is_url(key)}
