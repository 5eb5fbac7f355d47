"""The edits that need no server: starting a project, moving a file, and migrating older teams."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ant_cli.editing.changes import Changes, FileChange, Move, files_under, project_files, read_source
from ant_cli.editing.migration import migrated
from ant_cli.editing.moves import plan_move
from ant_cli.kinds import AGENT
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.file_changes import check_may_edit, write_changes
from ant_cli.problems import Failure, Location, Problem, closest, collecting, failure, notice
from ant_cli.project.discover import (
    TOOLING_FOLDERS,
    Files,
    expand,
    is_candidate,
    is_glob,
    skill_folder,
    skipped_as_own,
)
from ant_cli.project.layout import (
    LOCAL_LOCKFILE,
    LOCKFILE_NAME,
    SKILL_FILE,
    TARGETS_FILE,
    Layout,
    find_root,
    infer_from_path,
    is_url,
)
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import find_key
from ant_cli.project.targets import read_targets

_NOT_A_PROJECT = "github-actions"
_NOW_POSSIBLE = (
    notice(
        "workflows are off, as before; with them an agent runs many others in phases",
        "to switch them on, write `workflows: {type: enabled}`",
    ),
    notice(
        "inline agents are off, as before; with them an agent defines helpers of its own, with its tools",
        "to switch them on, write `inline_agents: {type: enabled}` under enabled `subagents`",
    ),
)


def init(checkout: Checkout, sample: str) -> tuple[list[Path], str]:
    """The files that were written, and what to name in order to apply them."""
    cwd = checkout.layout.cwd
    samples = _samples()
    if sample not in samples:
        near = closest(sample, samples)
        remedy = f"did you mean {near}?" if near else f"the samples are {', '.join(samples)}"
        raise failure(f"there is no sample called {sample}", remedy)
    files = {cwd / name: (samples[sample] / name).read_bytes() for name in _files_of(samples[sample])}
    in_the_way = [p for p in files if os.path.lexists(p) and read_source(p).content != files[p]]
    if in_the_way:
        remedy = "nothing was written; move it away, or start in an empty folder"
        raise Failure(*(Problem("this already exists", remedy, Location(path)) for path in in_the_way))

    new = [FileChange(path, None, content) for path, content in files.items() if not path.exists()]
    write_changes(checkout, Changes(new))
    for change in new:
        if change.after and change.after.startswith(b"#!"):
            change.path.chmod(0o755)
    # A search of a folder does not take Markdown that neither its place nor its name makes a resource.
    is_flat = any(path.parent == cwd and path.suffix == ".md" and not infer_from_path(path) for path in files)
    return [change.path for change in new], "*.md" if is_flat else "."


def _samples() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # The wheel has them inside the package, and a checkout beside it.
    folder = package / "samples" if (package / "samples").is_dir() else package.parent / "samples"
    return {path.name: path for path in sorted(folder.glob("*/")) if path.name != _NOT_A_PROJECT}


def _files_of(sample: Path) -> list[Path]:
    """Without what running it in place, or installing it, has left there."""
    names = (path.relative_to(sample) for path in sorted(sample.rglob("*")) if path.is_file())
    return [
        name
        for name in names
        if not any(part.startswith(".") or part in (*TOOLING_FOLDERS, LOCKFILE_NAME) for part in name.parts)
    ]


def move(checkout: Checkout, old: str, new: str, *, dry_run: bool) -> Changes:
    check_may_edit(checkout, "mv")
    layout, entries = checkout.layout, checkout.lock.entries
    if not (checkout.options.lock_file or checkout.target or os.path.exists(layout.lockfile)):
        # Before the first apply, paths to the file may still be written above the current folder.
        root = find_root(layout.cwd, LOCAL_LOCKFILE, TARGETS_FILE)
        layout = Layout(root, root / LOCKFILE_NAME, layout.cwd)
    source = _source(old, layout, entries)
    targets = list(read_targets(layout.root).values())
    changes = plan_move(layout, entries, Move(source, _destination(new, source, layout)), targets)
    if not dry_run:
        write_changes(checkout, changes)
    return changes


def _source(text: str, layout: Layout, entries: Mapping[str, Entry]) -> Path:
    path = layout.reached(layout.named(text))
    if not os.path.lexists(path):
        key = find_key(text, layout, entries)
        if is_url(key):
            raise failure(f"{key} has no file to move", "edit the URL in the agents that list it")
        path = layout.path_for(key)
    if not os.path.lexists(path):
        remedy = "if you moved it yourself, move it back and let `ant mv` do it"
        raise failure("this is tracked, but the file is gone", remedy, Location(path))
    return skill_folder(path) or path


def _destination(text: str, source: Path, layout: Layout) -> Path:
    """As with mv, a folder means a place inside it. Another skill's folder is a clash, not a place."""
    path = layout.reached(layout.named(text))
    if path.name == SKILL_FILE and skill_folder(source):
        return path.parent
    is_folder = os.path.isdir(path) or (text.endswith(("/", os.sep)) and not skill_folder(source))
    return path / source.name if is_folder and not skill_folder(path) else path


def migrate(checkout: Checkout, paths: Sequence[str], *, dry_run: bool) -> Changes:
    check_may_edit(checkout, "migrate")
    changes, files = Changes(), Files(checkout.layout)
    problems: list[Problem] = []
    for path in dict.fromkeys(_named(paths, checkout)) if paths else project_files(checkout.layout):
        with collecting(problems):
            if files.kind_of(path) is AGENT:
                changes.files.extend(migrated(read_source(path)))
    if problems:
        raise Failure(*problems)
    if changes.files:
        changes.notes.extend(_NOW_POSSIBLE)
        if not dry_run:
            write_changes(checkout, changes)
    return changes


def _named(arguments: Sequence[str], checkout: Checkout) -> Iterator[Path]:
    for argument in arguments:
        for path in expand(checkout.layout.cwd, argument, None):
            if os.path.isdir(path):
                yield from files_under(path, checkout.layout)
            elif skipped := skipped_as_own(path, checkout.layout):
                checkout.warn(skipped)
            elif is_candidate(path):
                yield path
            elif not is_glob(checkout.layout.cwd, argument):
                raise failure(
                    "this is not a resource file", "name an agent's file, or a folder", Location(path)
                )
