"""Masking a run's files, while keeping in memory what they held, since that is what checks must see."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ant_cli.atomic import write_atomically
from ant_cli.evals.folder import RunFolder
from ant_cli.redaction import MASK, REPEAT_SETTINGS, Secrets, mask_credentials
from ant_cli.sessions.follow.events import Event
from ant_cli.values import as_object, json_lines, parse_json

# What each file would hold without masking. It has only those that differ.
Unmasked = Mapping[Path, bytes]


def mask_files(folder: RunFolder, secrets: Secrets) -> Unmasked:
    """An agent can repeat whatever it is given. Any other byte stays as it is."""
    unmasked = {}
    for path in filter(Path.is_file, (folder.answer, *folder.outputs.rglob("*"))):
        text = (content := path.read_bytes()).decode(errors="surrogateescape")
        if (masked := mask_credentials(secrets.scrub(text))) != text:
            write_atomically(path, masked.encode(errors="surrogateescape"))
            unmasked[path] = content
    return unmasked


def unmasked_export(folder: RunFolder, events: Sequence[Event]) -> Unmasked:
    """Agents' definitions stay masked, since they are not the agents' doing."""
    heard = {(event.log, event.id): event.raw for event in events if event.type not in REPEAT_SETTINGS}

    def restored(line: bytes) -> bytes:
        record = (
            as_object(parse_json(line.decode())) if MASK.encode() in line and line.endswith(b"\n") else {}
        )
        raw = heard.get((str(record.get("thread_id")), str(as_object(record.get("event")).get("id"))))
        return json_lines([record | {"event": raw}]).encode() if raw and raw != record["event"] else line

    stored = folder.export.read_bytes()
    whole = b"".join(map(restored, stored.splitlines(keepends=True)))
    return {} if whole == stored else {folder.export: whole}


@contextmanager
def unmasked_folder(folder: RunFolder, unmasked: Unmasked) -> Iterator[Path]:
    """For a command, which can read only files: a copy that no other user can open, while it runs."""
    if not unmasked:
        yield folder.path
        return
    with TemporaryDirectory(prefix="ant-run-") as private:
        copy = shutil.copytree(folder.path, Path(private, folder.path.name))
        for path, content in unmasked.items():
            (copy / path.relative_to(folder.path)).write_bytes(content)
        yield copy
