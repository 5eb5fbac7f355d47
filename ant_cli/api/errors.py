"""A request that failed, and what the user can do about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ant_cli.problems import Location, Problem

_REMEDIES = {
    400: "correct what the message names, then run the command again",
    401: "check the key in ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN",
    402: "check the organization's billing",
    403: "use a key that may manage agents in this workspace",
    404: "check the id, the base URL, and that the key belongs to the right workspace",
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

    def __str__(self) -> str:
        if self.status is None:
            return self.message
        request = f", request {self.request_id}" if self.request_id else ""
        return f"{self.message} (HTTP {self.status}{request})"

    @property
    def remedy(self) -> str:
        if self.status is None:
            return "check the network, any proxy and the base URL; --local works offline"
        return _REMEDIES.get(self.status, "run the command again in a moment")

    def problem(self, doing: str, location: Location | None = None) -> Problem:
        return Problem(f"could not {doing}: {self}", self.remedy, location)
