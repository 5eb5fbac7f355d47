"""`ant init`: a sample project, in the current folder."""

import os
from pathlib import Path

import ant_cli
from ant_cli.commands.context import Context
from ant_cli.commands.edit.file_changes import write_changes
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.editing.changes import Changes, FileChange, read_source
from ant_cli.problems import Failure, Location, Problem, closest, failure
from ant_cli.project.discover import TOOLING_FOLDERS
from ant_cli.project.layout import LOCKFILE_NAME
from ant_cli.project.lockfile import Lockfile
from ant_cli.project.places import infer_from_path
from ant_cli.views.file_diff import show_new_project

_NOT_A_PROJECT = "github-actions"


def run_init(sample: str) -> ExitCode:
    samples = _samples()
    if sample not in samples:
        near = closest(sample, samples)
        remedy = f"did you mean {near}?" if near else f"the samples are {', '.join(samples)}"
        raise failure(f"there is no sample called {sample}", remedy)
    files = {Path.cwd() / name: (samples[sample] / name).read_bytes() for name in _files_of(samples[sample])}
    in_the_way = [p for p in files if os.path.lexists(p) and read_source(p).content != files[p]]
    if in_the_way:
        remedy = "nothing was written; move it away, or start in an empty folder"
        raise Failure(*(Problem("this already exists", remedy, Location(path)) for path in in_the_way))

    context = Context(Options())
    new = [FileChange(path, None, content) for path, content in files.items() if not path.exists()]
    write_changes(context, Lockfile(), Changes(new))
    for change in new:
        if change.after and change.after.startswith(b"#!"):
            change.path.chmod(0o755)
    # A search of a folder does not take Markdown that neither its place nor its name makes a resource.
    is_flat = any(
        path.parent == Path.cwd() and path.suffix == ".md" and not infer_from_path(path) for path in files
    )
    show_new_project(context.screen, [change.path for change in new], "*.md" if is_flat else ".")
    return ExitCode.DONE


def _samples() -> dict[str, Path]:
    package = Path(ant_cli.__file__).parent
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
