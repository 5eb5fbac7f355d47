"""Finding resource files: globs, folder walks, and those that the lockfile does not know."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.kinds import AGENT, KINDS, SKILL, Kind
from ant_cli.problems import Failure, Location, Problem, closest, failure, notice
from ant_cli.project.documents import Document, Parse, is_data, is_markdown, parse_document, read_document
from ant_cli.project.inference import broken_file_resembles, claims_to_be_resource, infer, resembles
from ant_cli.project.layout import (
    CASES_FOLDER,
    FILE_KINDS,
    LOCKFILE_NAME,
    NAMED_LOCKFILES,
    RESULTS_MARKER,
    SKILL_FILE,
    TARGETS_FILE,
    Layout,
    absolute,
    infer_from_path,
    is_in_kind_folder,
    is_url,
)
from ant_cli.project.text_files import read_text, unreadable
from ant_cli.values import as_object

TOOLING_FOLDERS = frozenset({"node_modules", "vendor", "__pycache__", "venv", "dist", "build"})

_HINT_OF_A_RESOURCE = re.compile(rf"\btype\W{{1,40}}(?:{'|'.join(KINDS)})\b|^model\s*:", re.MULTILINE)
_NEGATION = re.compile(r"\[([!^])([^\]]*)\]")


def is_glob(base: Path, pattern: str) -> bool:
    """A name that the shell has already expanded, such as `[draft] notes.md`, means itself."""
    return glob.has_magic(pattern) and not os.path.exists(base / pattern)


def expand(base: Path, pattern: str, location: Location | None) -> list[Path]:
    """The existing paths that a path or glob stands for; there is always at least one."""
    if not is_glob(base, pattern):
        path = absolute(base, pattern)
        if not os.path.exists(path):
            raise failure(f"{pattern} does not exist", _missing_remedy(path, pattern, location), location)
        return [path]
    matches = [] if "\0" in pattern else glob.glob(_from_go(pattern), root_dir=base, include_hidden=True)
    if not matches:
        remedy = "check the pattern; `**` does not cross folders, but a folder named by itself is searched"
        raise failure(f"{pattern} matches nothing", remedy, location)
    return [absolute(base, match) for match in sorted(matches)]


def would_match(path: Path, pattern: Path) -> bool:
    """Whether a glob would match a path that does not exist yet."""
    return len(path.parts) == len(pattern.parts) and all(
        name == part or fnmatchcase(name, _from_go(part))
        for name, part in zip(path.parts, pattern.parts, strict=True)
    )


def _from_go(pattern: str) -> str:
    """Globs are Go's, where [^a] negates and [!a] does not."""
    return _NEGATION.sub(lambda match: f"[!{match[2]}]" if match[1] == "^" else f"[{match[2]}!]", pattern)


def _missing_remedy(path: Path, written: str, location: Location | None) -> str:
    siblings = glob.glob("*", root_dir=path.parent) if os.path.isdir(path.parent) else []
    if near := closest(path.name, siblings):
        return f"did you mean {os.path.join(os.path.dirname(written.rstrip('/')), near)}?"
    return "create it, or correct the path" + (", which is relative to this file" if location else "")


def skill_folder(path: Path) -> Path | None:
    """The skill that a path names, either by its folder or by its SKILL.md."""
    folder = path.parent if path.name == SKILL_FILE else path
    return folder if os.path.isfile(folder / SKILL_FILE) else None


def has_lockfile_name(path: Path) -> bool:
    return path.name == LOCKFILE_NAME or fnmatchcase(path.name, NAMED_LOCKFILES)


def own_files(layout: Layout) -> set[Path]:
    """The files that are about the project, and so are no part of any resource."""
    return {layout.lockfile, *layout.other_lockfiles(), layout.root / TARGETS_FILE}


def skipped_as_own(path: Path, layout: Layout) -> Problem | None:
    """The notice for such a file when it is named, as a shell names it for `*.yaml` or `*.json`."""
    if path == layout.lockfile or has_lockfile_name(path):
        return notice("skipped, since it is a lockfile", location=Location(path))
    if path == layout.root / TARGETS_FILE and not is_resource_called_ant(path):
        return notice("skipped, since it holds the project's targets", location=Location(path))
    return None


def is_resource_called_ant(path: Path) -> bool:
    """The official tool reserves no such name, so a project may have a resource where targets would be."""
    with suppress(Failure):
        fields = as_object(read_document(path).data)
        return "targets" not in fields and not fields.keys().isdisjoint(("type", "model"))
    return False


def is_candidate(path: Path) -> bool:
    return (is_markdown(path) or is_data(path)) and not has_lockfile_name(path) and os.path.isfile(path)


class Files:
    """The files of one load."""

    def __init__(self, layout: Layout, parse: Parse = parse_document, *, loose_agents: bool = False) -> None:
        """With `loose_agents`, Markdown that sets a model counts as a resource wherever it is."""
        self.layout, self._parse = layout, parse
        self._loose_agents = loose_agents
        self._documents: dict[Path, Document | Failure] = {}

    def document(self, path: Path) -> Document:
        if path not in self._documents:
            try:
                self._documents[path] = self._parse(read_text(path), path)
            except Failure as error:
                self._documents[path] = error
        document = self._documents[path]
        if isinstance(document, Failure):
            raise Failure(*document.problems)
        return document

    def kind_of(self, path: Path) -> Kind:
        return SKILL if skill_folder(path) else infer(self.document(path)).kind

    def is_includable(self, path: Path) -> bool:
        return is_data(path) and os.path.isfile(path) and not skipped_as_own(path, self.layout)

    def is_resource(self, path: Path) -> bool:
        """Whether a walk takes this file. It takes a broken resource too, to report it."""
        if not is_candidate(path) or skipped_as_own(path, self.layout):
            return False
        inferred = infer_from_path(path)
        try:
            # Most files in a repository can be ruled out without being parsed.
            if not (inferred or _HINT_OF_A_RESOURCE.search(read_text(path))):
                return False
            document = self.document(path)
        except Failure:
            return inferred is not None and broken_file_resembles(inferred.kind, path)
        fields = as_object(document.data)
        may_be_loose = self._loose_agents and is_markdown(path) and "model" in fields
        return claims_to_be_resource(document) or (may_be_loose and resembles(AGENT, fields))

    def walk(self, top: Path) -> Iterator[Path]:
        """Skill folders and resource files under `top`."""
        for folder, names in searched_folders(top):
            if SKILL_FILE in names:
                yield folder
            else:
                yield from filter(self.is_resource, (folder / name for name in names))


def searched_folders(
    top: Path, is_tooling: Callable[[Path], bool] = lambda folder: folder.name in TOOLING_FOLDERS
) -> Iterator[tuple[Path, list[str]]]:
    """Each with its files' names. A search goes no further into a skill, nor into an eval's results."""

    def refuse(error: OSError) -> None:
        raise unreadable(Path(error.filename), error)

    for name, folders, files in os.walk(top, onerror=refuse):
        is_end = SKILL_FILE in files or RESULTS_MARKER in files
        folders[:] = sorted(
            f for f in folders if not (is_end or f.startswith(".") or is_tooling(Path(name, f)))
        )
        if RESULTS_MARKER not in files:
            yield Path(name), sorted(files)


def is_among_cases(path: Path, layout: Layout) -> bool:
    return CASES_FOLDER in layout.key_for(path).split("/")


def folders_of_cases(top: Path, layout: Layout) -> Iterator[tuple[Path, list[str]]]:
    """Among cases, `vendor` and `build` are topics like any other."""

    def is_tooling(folder: Path) -> bool:
        is_topic = folder.name in ("vendor", "build", "dist") and is_among_cases(folder, layout)
        return folder.name in TOOLING_FOLDERS and not is_topic

    return searched_folders(top, is_tooling)


def untracked_keys(layout: Layout, loaded: Collection[str]) -> list[str]:
    """Anywhere under the root."""
    keys = (layout.key_for(path) for path in Files(layout, loose_agents=True).walk(layout.root))
    return sorted(key for key in keys if key not in loaded)


def untracked_neighbours(layout: Layout, loaded: Collection[str], searched: Iterable[Path] = ()) -> list[str]:
    """Only beside the loaded ones and in searched folders, which is quick enough for every plan."""
    paths = {layout.path_for(key) for key in loaded if not is_url(key)}
    folders = {path.parent for path in paths if path != layout.root}
    folders.update(f for top in searched for f, names in searched_folders(top) if SKILL_FILE not in names)
    # The first file of a kind, such as a deployment, is in a new folder beside `agents/`.
    bases = {path.parent.parent for path in paths if is_in_kind_folder(path) and path.parent != layout.root}
    folders.update(base / kind.folder for base in bases for kind in FILE_KINDS.values())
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
    files = Files(layout, loose_agents=True)
    unknown = (child for folder in folders for child in _children(folder) if child not in paths)
    found = (path for path in unknown if skill_folder(path) == path or files.is_resource(path))
    return sorted(set(map(layout.key_for, found)).difference(loaded))


def _children(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        names = os.listdir(folder)
        yield from (
            folder / name for name in names if not name.startswith(".") and name not in TOOLING_FOLDERS
        )
