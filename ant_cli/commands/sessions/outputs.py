"""`ant sessions files`: listing and downloading what a session wrote."""

import asyncio
import itertools
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from ant_cli.api import files
from ant_cli.api.sessions import SessionApi
from ant_cli.atomic import replacing
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.lookup import about_session, open_session
from ant_cli.follow import follower
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.values import JsonObject, parse_time
from ant_cli.views.sessions import show_files
from ant_cli.views.text import display_path

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"|?*\ud800-\udfff]')


@connected
async def session_files(
    connection: Connection, session_name: str, folder: Path | None, force: bool, limit: int | None
) -> None:
    session, screen = open_session(connection, session_name), connection.screen
    with about_session(connection, f"get the files of {session.id}"):
        found = await _listed(connection, session, limit)
        if folder is not None:
            # The session's copies of uploaded files cannot be downloaded.
            found = [file for file in found if file.get("downloadable") is not False]
            paths = _destinations(found, folder, force)
            for file, path in zip(found, paths, strict=True):
                await _download(connection, file["id"], path)
            if found and screen.wants_text:
                return screen.out.write("".join(f"{display_path(path)}\n" for path in paths))
    return screen.listing(found, "files", lambda: show_files(screen.out, found))


async def _listed(connection: Connection, session: SessionApi, limit: int | None) -> list[JsonObject]:
    """Outputs appear up to a few seconds after a session goes idle."""
    resource, patience = await session.read(), follower.PATIENCE
    idle_since = (
        min(parse_time(resource.get("updated_at")) or 0, time.time())
        if resource.get("status") == "idle"
        else 0
    )
    while True:
        found = await files.of_session(connection.api, session.id, limit)
        if (
            any(file.get("downloadable") is not False for file in found)
            or time.time() > idle_since + patience.lag
        ):
            return found
        await asyncio.sleep(patience.first_retry * 2)


def safe_names(names: Iterable[str]) -> list[Path]:
    """An agent chose these names, so each becomes a distinct path that stays under its folder."""
    taken: set[str] = set()
    paths = []
    for name in names:
        parts = (
            _UNSAFE.sub("_", part)[:60]
            for part in re.split(r"[/\\]", name.removeprefix("/mnt/session/outputs/"))
        )
        # A leading dot would let it write .git/hooks, or .bashrc.
        path = first = Path(*[re.sub(r"^\.", "_", part) for part in parts if part.strip(". ")] or ["file"])
        for number in itertools.count(2):
            if path.as_posix().casefold() not in taken:
                break
            path = first.with_name(f"{first.stem}-{number}{first.suffix}")
        taken.add(path.as_posix().casefold())
        paths.append(path)
    return paths


def _destinations(found: list[JsonObject], folder: Path, force: bool) -> list[Path]:
    paths = [folder / name for name in safe_names(str(file.get("filename")) for file in found)]
    problems = []
    for path in paths:
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
            problems.append(
                Problem("a symlink here leads out of the folder", "choose another folder", Location(path))
            )
        elif os.path.lexists(path) and not force:
            problems.append(
                Problem("the file exists", "choose another folder, or add --force", Location(path))
            )
    if problems:
        raise Failure(*problems)
    return paths


async def _download(connection: Connection, file_id: str, path: Path) -> None:
    try:
        with replacing(path) as destination:
            await files.download(connection.api, file_id, destination)
    except OSError as error:
        raise failure(
            f"cannot be written: {error.strerror}", "choose another folder", Location(path)
        ) from None
