"""The options that every command takes."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ant_cli.problems import failure

DEFAULT_CONCURRENCY = 32
MAX_PACE = 100
BLANK_REMEDY = "if its value comes from a variable, check that it is set"


@dataclass(frozen=True, kw_only=True)
class PlanFlags:
    force: bool = False
    prune: bool = False
    upgrade: bool = False
    adopt: bool = False
    allow_duplicates: bool = False
    only: Sequence[str] = ()
    validate: bool = True
    verbose: bool = False
    concurrency: int = DEFAULT_CONCURRENCY


def refuse_blanks(**flags: str | Sequence[str] | None) -> None:
    """A flag whose variable was not set must not pass for one that was left out."""
    for name, given in flags.items():
        if not all(value.strip() for value in ([given] if isinstance(given, str) else given or ())):
            raise failure(f"--{name.replace('_', '-')} is blank", BLANK_REMEDY)


@dataclass(frozen=True)
class Options:
    local: bool = False
    lock_file: str | None = None
    base_url: str | None = None
    profile: str | None = None
    debug: bool = False
    format: str = "text"
    workspace_id: str | None = None
    target: str | None = None

    def check(self) -> None:
        for flag, value in self._destination().items():
            refuse_blanks(**{flag.removeprefix("--"): value})
            if self.local and flag != "--target":
                remedy = "--local has its own server and its own lockfile, so drop one of the two"
                raise failure(f"--local cannot be used with {flag}", remedy)

        if self.target and self.lock_file:
            raise failure("--target cannot be used with --lock-file", "a target has its own lockfile")

    def command(self, *words: str) -> str:
        """Another command to suggest, aimed at the same place as this one."""
        flags = [word for pair in self._destination().items() for word in pair]
        return shlex.join(["ant", *words, *flags, *["--local"] * self.local])

    def _destination(self) -> dict[str, str]:
        flags = {
            "--target": self.target,
            "--lock-file": self.lock_file,
            "--base-url": self.base_url,
            "--profile": self.profile,
            "--workspace-id": self.workspace_id,
        }
        return {flag: value for flag, value in flags.items() if value is not None}
