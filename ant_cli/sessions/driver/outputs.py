"""Listing and downloading what a session wrote."""

import asyncio
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ant_cli.api.client import Api
from ant_cli.api.sessions import download_file, session_files
from ant_cli.atomic import replacing
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.sessions.follow import follower
from ant_cli.values import JsonObject, parse_time

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"|?*\ud800-\udfff]')
# File systems allow 255. The rest is for a number, and for the name that a download has until it is whole.
_LONGEST_NAME_BYTES = 220


async def list_outputs(api: Api, session: JsonObject, limit: int | None = None) -> list[JsonObject]:
    """Outputs appear one by one for a few seconds after a session goes idle. Mounts are listed too."""
    if session.get("status") == "idle":
        # No listing says whether it is whole, so only the time can.
        idle_for = max(api.server_time() - (parse_time(session.get("updated_at")) or 0), 0)
        await asyncio.sleep(follower.PATIENCE.lag - idle_for)
    return await session_files(api, str(session.get("id")), limit)


def downloadable(found: list[JsonObject]) -> list[JsonObject]:
    """The session's copies of uploaded files are not."""
    return [file for file in found if file.get("downloadable") is not False]


async def download_outputs(
    api: Api, found: list[JsonObject], folder: Path, *, force: bool = False
) -> list[Path]:
    wanted = downloadable(found)
    paths = _destinations(wanted, folder, force)
    for file, path in zip(wanted, paths, strict=True):
        await _download(api, file["id"], path)
    return paths


def safe_names(names: Iterable[str]) -> list[Path]:
    """An agent chose these names, so each becomes a distinct path that stays under its folder."""
    taken: set[str] = set()
    paths = []
    for name in names:
        parts = (
            _shortened(_UNSAFE.sub("_", part))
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


def _shortened(name: str) -> str:
    """Cut in the middle, since the end says what kind of file it is."""
    whole = name.encode()
    if len(whole) <= _LONGEST_NAME_BYTES:
        return name
    return (whole[: _LONGEST_NAME_BYTES - 20].decode(errors="ignore")) + whole[-20:].decode(errors="ignore")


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


async def _download(api: Api, file_id: str, path: Path) -> None:
    try:
        with replacing(path) as destination:
            await download_file(api, file_id, destination)
    except OSError as error:
        raise failure(
            f"cannot be written: {error.strerror}", "choose another folder", Location(path)
        ) from None
