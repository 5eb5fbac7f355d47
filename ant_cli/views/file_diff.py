"""Changes to files, as a unified diff."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path

from rich.text import Text

from ant_cli.editing.changes import Changes, FileChange
from ant_cli.editing.pulls import Conflict
from ant_cli.problems import Failure
from ant_cli.project.documents import is_data, is_markdown, parse_document
from ant_cli.project.layout import Layout
from ant_cli.project.text_files import decode
from ant_cli.quantities import count
from ant_cli.reconcile.diff.compare import Edit
from ant_cli.redaction import mask_text, secrets_in
from ant_cli.views.plans.details import masked_sides
from ant_cli.views.plans.word_diff import word_diff
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.text import display_path, inline, printable

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_changes(out: Stream, changes: Changes, secrets: Sequence[str] = ()) -> None:
    move = changes.move
    lines = [Text(printable(f"{display_path(move.old)} → {display_path(move.new)}"), "bold")] if move else []
    for change in changes.files:
        path = change.path
        if move and path.is_relative_to(move.old):
            path = move.new / path.relative_to(move.old)
        lines.extend([Text()] * bool(lines))
        lines.extend(_diff(change, display_path(change.path), display_path(path), secrets))
    if lines:
        out.lines([*lines, Text()])


def show_imports(out: Stream, changes: Changes, layout: Layout) -> None:
    paths = {printable(display_path(layout.path_for(key))): entry for key, entry in changes.entries.items()}
    width = max(map(len, paths))
    rows = (
        Text.assemble(("  + ", "green"), f"{path:{width}}  ", (printable(entry.id), "dim"))
        for path, entry in paths.items()
        if entry
    )
    out.lines([*rows, Text()])


def show_new_files(out: Stream, paths: Sequence[Path]) -> None:
    out.lines(Text.assemble(("  + ", "green"), printable(display_path(path))) for path in paths)


def show_new_project(screen: Screen, written: Sequence[Path], paths: str) -> None:
    show_new_files(screen.out, written)
    screen.err.say(f"Wrote {count(len(written), 'file')}." if written else "These files are here already.")
    screen.err.say(f"Next: `ant apply {paths}`. Add --local to try it on the emulator, which needs no key.")


def show_conflict(out: Stream, conflict: Conflict) -> None:
    for heading, edits in conflict.sides.items():
        if lines := [Text("  ") + line for edit in edits for line in _edit_lines(edit)]:
            out.lines([Text(printable(f"{conflict.resource.key}, {heading}:"), "bold"), *lines, Text()])


def _edit_lines(edit: Edit) -> Iterator[Text]:
    label = printable(edit.label({}))
    before, after = masked_sides(edit)
    if isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
        yield Text(f"{label}:")
        yield from (Text("  ") + line for line in word_diff(before, after, whole=False))
    else:
        old, new = (printable(inline(value, {})) for value in (before, after))
        yield Text.assemble(f"{label}: ", (old, "red"), " → ", (new, "green"))


def _diff(change: FileChange, old_name: str, new_name: str, known: Sequence[str]) -> Iterator[Text]:
    yield Text(printable(f"--- {'/dev/null' if change.before is None else old_name}"), "bold")
    yield Text(printable(f"+++ {'/dev/null' if change.after is None else new_name}"), "bold")
    try:
        texts = [decode(content or b"", change.path) for content in (change.before, change.after)]
    except Failure:
        yield Text(f"(not text: {len(change.before or b''):,} → {len(change.after or b''):,} bytes)", "dim")
        return
    secrets = [*known, *_secrets(change, texts)]
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in texts)
    for line in list(unified_diff(before, after, lineterm="", n=2))[2:]:
        yield Text(printable(mask_text(line, secrets).expandtabs(4)), _STYLES.get(line[0], ""))


def _secrets(change: FileChange, texts: Iterable[str]) -> Iterator[str]:
    """A line of context may hold a token that only its key gives away."""
    for text in texts if is_markdown(change.path) or is_data(change.path) else ():
        with suppress(Failure):
            found = secrets_in(parse_document(text, change.path).data)
            yield from (secret for secret in found if not secret.startswith("!env "))
