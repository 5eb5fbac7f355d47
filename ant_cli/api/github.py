"""Commits and archives from GitHub, for skills that are named by URL."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from ant_cli.api.credentials import header_safe
from ant_cli.api.transport import NETWORK_ERRORS, make_client, no_answer, segment, send_blocking
from ant_cli.atomic import write_atomically
from ant_cli.problems import Failure, failure, notice

MAX_TARBALL_BYTES = 64 * 2**20

_MOST_REDIRECTS = 10
_ACCESS_REMEDY = "for a private repository or a higher rate limit, set GITHUB_TOKEN"


class GitHub:
    def __init__(self, environment: Mapping[str, str], *, offline: bool = False) -> None:
        self._environment, self._offline = environment, offline
        self._commits: dict[tuple[str, str, str], str | None] = {}

    def commit(self, owner: str, repo: str, ref: str) -> str | None:
        # Remembered, so that every skill from one branch comes from the same commit.
        if (owner, repo, ref) not in self._commits:
            self._commits[owner, repo, ref] = self._look_up(owner, repo, ref)
        return self._commits[owner, repo, ref]

    def tarball(self, owner: str, repo: str, commit: str) -> bytes:
        cache_home = Path(self._environment.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        cached = cache_home / "ant-cli" / "github" / owner / repo / f"{commit}.tar.gz"
        with suppress(OSError):
            return cached.read_bytes()
        content = bytearray()
        with self._get(f"/repos/{owner}/{repo}/tarball/{commit}") as response:
            _require_success(response)
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_TARBALL_BYTES:
                    message = f"the repository is over the limit of {MAX_TARBALL_BYTES // 2**20} MiB"
                    raise failure(message, "copy the skill into this project")
        # Anything but gzip is a proxy's page, which must not outlive this run.
        if content.startswith(b"\x1f\x8b"):
            with suppress(OSError):
                write_atomically(cached, bytes(content), mode=0o600)
        return bytes(content)

    def _look_up(self, owner: str, repo: str, ref: str) -> str | None:
        with self._get(f"/repos/{owner}/{repo}/commits/{'/'.join(map(segment, ref.split('/')))}") as response:
            if response.status_code in (404, 422):
                return None
            _require_success(response)
            response.read()
            with suppress(ValueError, KeyError, TypeError):
                if re.fullmatch(r"[0-9a-f]{40}", commit := response.json()["sha"]):
                    return str(commit)
        raise failure("GitHub's answer names no commit", "check any proxy, or try again later")

    @contextmanager
    def _get(self, path: str) -> Iterator[httpx.Response]:
        if self._offline:
            raise Failure(notice("not checked, since it would have to be downloaded"))
        token = header_safe(self._environment, "GITHUB_TOKEN") or header_safe(self._environment, "GH_TOKEN")
        base_url = self._environment.get("ANT_GITHUB_API_URL") or "https://api.github.com"
        headers = {"authorization": f"Bearer {token}"} if token else {}
        request = None
        try:
            # A client for each hop: archives are on another host, which may need another proxy.
            for _ in range(_MOST_REDIRECTS):
                with make_client(httpx.Client, base_url, headers, self._environment) as client:
                    request = request or client.build_request("GET", path)
                    with closing(send_blocking(client, request)) as response:
                        if response.next_request is None:
                            yield response
                            return
                request = response.next_request
                base_url = str(request.url)
        except NETWORK_ERRORS as error:
            raise no_answer("no answer from GitHub", error) from None
        raise failure("GitHub's answer redirects without end", "check any proxy")


def _require_success(response: httpx.Response) -> None:
    if not response.is_success:
        remedy = "try again later" if response.is_server_error else _ACCESS_REMEDY
        raise failure(f"GitHub answered {response.status_code} {response.reason_phrase}", remedy)
