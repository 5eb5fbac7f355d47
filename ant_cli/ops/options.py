"""Which lockfile and which server an operation is for."""

import shlex
from dataclasses import dataclass

from ant_cli.problems import failure

DEFAULT_CONCURRENCY = 32
BLANK_REMEDY = "if its value comes from a variable, check that it is set"


@dataclass(frozen=True, kw_only=True)
class Options:
    local: bool = False
    target: str | None = None
    lock_file: str | None = None
    base_url: str | None = None
    profile: str | None = None
    workspace_id: str | None = None

    def __post_init__(self) -> None:
        for flag, value in self._flags().items():
            if not value.strip():
                raise failure(f"{flag} is blank", BLANK_REMEDY)
            if self.local and flag != "--target":
                remedy = "--local has its own server and its own lockfile, so drop one of the two"
                raise failure(f"--local cannot be used with {flag}", remedy)
        if self.target and self.lock_file:
            raise failure("--target cannot be used with --lock-file", "a target has its own lockfile")

    def command(self, *words: str) -> str:
        """Another command to suggest, for the same lockfile and server."""
        flags = [word for pair in self._flags().items() for word in pair]
        return shlex.join(["ant", *words, *flags, *["--local"] * self.local])

    def _flags(self) -> dict[str, str]:
        return {f"--{name.replace('_', '-')}": it for name, it in vars(self).items() if isinstance(it, str)}
