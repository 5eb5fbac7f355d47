"""A request that failed, and what the user can do about it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from ant_cli.problems import Failure, Location, Problem

WORKSPACE_REMEDY = "name the workspace by its id, in ANTHROPIC_WORKSPACE_ID or with --workspace-id"
_REMEDIES = {
    401: "check the key in ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or the profile",
    402: "check the organization's billing",
    403: "use a key that may manage agents in this workspace",
    404: "check the id, the base URL, and that the key belongs to the right workspace",
    409: "the request conflicts with what the server holds; resolve what the message names",
    413: "make the resource smaller",
    429: "try again later; if waiting does not help, check the organization's spend limit",
}


@dataclass(eq=False)
class ApiError(Exception):
    message: str
    # None when no response came.
    status: int | None = None
    request_id: str = ""
    # The server may have acted on the request all the same.
    in_doubt: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    code: str = ""
    # A 409 because the resource is no longer at the version, or the content, that the request named.
    stale: bool = False
    # The remedy, where the cause is known to lie on this side. No retry would help.
    fix: str = ""
    # It has the API's request id or its form of error. A gateway's answer, in JSON or not, says nothing of
    # what the API holds or did.
    is_from_api: bool = False

    def __str__(self) -> str:
        if self.status is None:
            return self.message
        request = f", request {self.request_id}" if self.request_id else ""
        return f"{self.message} (HTTP {self.status}{request})"

    @property
    def is_passing(self) -> bool:
        return not self.fix and (self.status in (None, 408, 429) or self.in_doubt)

    @property
    def remedy(self) -> str:
        if self.fix:
            return self.fix
        if self.status is None:
            return "check the network, any proxy and the base URL; --local works offline"
        if self.status in _REMEDIES:
            return _REMEDIES[self.status]
        if self.is_passing or self.status >= 500:
            return "run the command again in a moment"
        if self.status < 400 or self.status in (405, 407, 421):
            return "check the base URL and any proxy"
        return "correct what the message names, then run the command again"

    def problem(self, doing: str, location: Location | None = None) -> Problem:
        return Problem(f"could not {doing}: {self}", self.remedy, location)


@contextmanager
def explained(doing: str, remedies: Mapping[int | str, str] | None = None) -> Iterator[None]:
    """Turns an ApiError into a Failure, with the remedy for its error code or status if there is one."""
    try:
        yield
    except ApiError as error:
        known = {} if error.fix else remedies or {}
        remedy = known.get(error.code) or known.get(error.status or 0) or error.remedy
        raise Failure(Problem(f"could not {doing}: {error}", remedy)) from None
