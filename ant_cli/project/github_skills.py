"""Skills named by a GitHub URL: which commit, which folder, and its files."""

import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Protocol
from urllib.parse import unquote

from ant_cli.problems import Failure, Location, failure
from ant_cli.project.layout import SKILL_FILE
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Resource
from ant_cli.project.skills import SkillFiles, is_bundled, skill_resource

MAX_UNPACKED_BYTES = 2**30

_URL = re.compile(
    r"https?://(?:www\.)?github\.com/(?P<owner>[\w.-]+)/(?P<repo>[\w.-]+?)(?:\.git)?"
    r"(?:/(?:tree|blob)/(?P<rest>[^?#]+?))?/?(?:[?#].*)?",
    re.ASCII,
)
_COMMIT = re.compile(r"[0-9a-fA-F]{40}")


class Repositories(Protocol):
    def commit(self, owner: str, repo: str, ref: str) -> str | None:
        """The commit that a branch or tag points at, or None if there is no such ref."""

    def tarball(self, owner: str, repo: str, commit: str) -> bytes: ...


@dataclass(frozen=True)
class _Address:
    owner: str
    repo: str
    # The ref and then the folder. A ref can hold slashes, so only GitHub knows where it ends.
    segments: tuple[str, ...]

    def readings(self) -> Iterator[tuple[str, str]]:
        if not self.segments:
            yield "HEAD", ""
        for cut in range(1, len(self.segments) + 1):
            yield "/".join(self.segments[:cut]), "/".join(self.segments[cut:])


def fetch_skill(url: str, location: Location, recorded: Entry | None, github: Repositories) -> Resource:
    """The skill at the recorded commit, or at the newest if none is recorded."""
    try:
        address = _parse(url)
        if recorded and _COMMIT.fullmatch(recorded.revision):
            commit, subpath = recorded.revision, recorded.subpath
        else:
            commit, subpath = _resolve(address, github)
        files = _unpack(github.tarball(address.owner, address.repo, commit), subpath, location)
        folder_name = PurePosixPath(subpath).name or f"{address.owner}-{address.repo}-{commit[:12]}"
        skill = skill_resource(url, Path(SKILL_FILE), folder_name, files)
    except Failure as error:
        # The line that the user can change is the one with the URL.
        raise Failure(
            *(replace(p, message=f"{url}: {p.message}", location=location) for p in error.problems)
        ) from None
    return replace(skill, file=location.file, template=dict(skill.template), revision=commit, subpath=subpath)


def _parse(url: str) -> _Address:
    match = _URL.fullmatch(url)
    segments = tuple(filter(None, unquote(match["rest"] or "").split("/"))) if match else ()
    if match is None or not {".", ".."}.isdisjoint((match["owner"], match["repo"], *segments)):
        remedy = "write it as https://github.com/OWNER/REPO/tree/BRANCH/FOLDER"
        raise failure("this is not the URL of a folder on GitHub", remedy)
    return _Address(match["owner"], match["repo"], segments[:-1] if SKILL_FILE in segments[-1:] else segments)


def _resolve(address: _Address, github: Repositories) -> tuple[str, str]:
    for ref, subpath in address.readings():
        commit = ref if _COMMIT.fullmatch(ref) else github.commit(address.owner, address.repo, ref)
        if commit:
            return commit, subpath
    remedy = "check the URL; for a private repository, set GITHUB_TOKEN"
    raise failure("GitHub has no such repository, branch or tag", remedy)


def _unpack(tarball: bytes, subpath: str, location: Location) -> SkillFiles:
    """Nothing is extracted to disk, so a member's path or link can reach nothing."""
    files = SkillFiles(location)
    prefix = PurePosixPath(subpath).parts
    try:
        with tarfile.open(fileobj=io.BytesIO(tarball), mode="r|gz") as archive:
            for member in archive:
                if member.offset_data + member.size > MAX_UNPACKED_BYTES:
                    raise failure("the repository unpacks to over 1 GiB", "copy the skill into this project")
                # GitHub puts everything under one folder that is named after the commit.
                parts = PurePosixPath(member.name).parts[1:]
                inside = parts[len(prefix) :]
                if parts[: len(prefix)] != prefix or not inside or not member.isfile():
                    continue
                if is_bundled(inside[:-1], inside[-1]) and (content := archive.extractfile(member)):
                    files.check_limits("/".join(inside), member.size)
                    files.contents["/".join(inside)] = content.read()
    except (tarfile.TarError, zlib.error, EOFError):
        raise failure("GitHub's archive of the repository is damaged", "try again later") from None
    return files
