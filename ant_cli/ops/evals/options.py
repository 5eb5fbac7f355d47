"""What an eval is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from ant_cli.problems import failure

DEFAULT_SESSIONS_AT_ONCE = 8
MAX_SESSIONS_AT_ONCE = 500
DEFAULT_JUDGE_MODEL = "claude-sonnet-5-5"


@dataclass(frozen=True, kw_only=True)
class EvalOptions:
    paths: Sequence[str] = ()
    tags: Sequence[str] = ()
    runs: int | None = None
    deployed: bool = False
    against: str | None = None
    regrade: str | None = None
    resume: str | None = None
    concurrency: int = DEFAULT_SESSIONS_AT_ONCE
    max_cost: str | None = None
    judge_model: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        self._refuse("resume", "it carries on as it began", "regrade paths tags runs deployed against out")
        self._refuse("regrade", "it only grades the runs that are stored", "runs deployed")
        if self.deployed and self.against == "deployed":
            raise failure("--deployed --against deployed compares a thing with itself", "drop --deployed")
        if self.regrade and self.against == "deployed":
            raise failure("--regrade starts no session, so it cannot run what is deployed", "drop --against")

    def _refuse(self, flag: str, reason: str, others: str) -> None:
        for other in others.split():
            if getattr(self, flag) and getattr(self, other):
                raise failure(
                    f"--{flag} cannot be used with {_flag(other)}: {reason}", f"drop {_flag(other)}"
                )


def _flag(name: str) -> str:
    return {"paths": "PATH", "tags": "--tag"}.get(name, f"--{name.replace('_', '-')}")
