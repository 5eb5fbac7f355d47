"""What an eval is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ant_cli.evals.cases import MAX_RUNS
from ant_cli.evals.folder import DEPLOYED, Manifest
from ant_cli.problems import failure

DEFAULT_SESSIONS_AT_ONCE = 8
MAX_SESSIONS_AT_ONCE = 500
DEFAULT_JUDGE_MODEL = "claude-sonnet-5-5"


@dataclass(frozen=True, kw_only=True)
class EvalOptions:
    paths: Sequence[str] = ()
    tags: Sequence[str] = ()
    cases: Sequence[str] = ()
    failed: str | None = None
    runs: int | None = None
    deployed: bool = False
    against: str | None = None
    pass_rate: float | None = None
    regrade: str | None = None
    resume: str | None = None
    concurrency: int = DEFAULT_SESSIONS_AT_ONCE
    max_cost: str | None = None
    judge_model: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        self._refuse(
            "resume", "it carries on as it began", "regrade paths tags cases failed runs deployed against out"
        )
        self._refuse("regrade", "it only grades the runs that are stored", "runs deployed")
        self._refuse("against", "the comparison decides the exit code", "pass_rate")
        if self.runs is not None and not 1 <= self.runs <= MAX_RUNS:
            raise failure(
                f"--runs is from 1 to the limit of {MAX_RUNS:,}", "more cases say more than more runs"
            )
        if self.pass_rate is not None and not 0 < self.pass_rate <= 1:
            raise failure("--pass-rate is a share above 0 and up to 1", "write 90% as 0.9")
        if self.deployed and self.against == DEPLOYED:
            raise failure("--deployed --against deployed compares a thing with itself", "drop --deployed")
        if self.regrade and self.against == DEPLOYED:
            raise failure("--regrade starts no session, so it cannot run what is deployed", "drop --against")

    def amended(self, manifest: Manifest) -> Manifest:
        """An eval that is resumed or regraded keeps its judge and its pass rate, unless given others."""
        if self.pass_rate and manifest.against:
            raise failure(f"this eval has a baseline, which decides: {manifest.against}", "drop --pass-rate")
        return replace(
            manifest,
            judge_model=self.judge_model or manifest.judge_model,
            pass_rate=None if self.against else self.pass_rate or manifest.pass_rate,
        )

    def _refuse(self, flag: str, reason: str, others: str) -> None:
        for other in others.split():
            if getattr(self, flag) and getattr(self, other):
                raise failure(
                    f"--{flag} cannot be used with {_flag(other)}: {reason}", f"drop {_flag(other)}"
                )


def _flag(name: str) -> str:
    return {"paths": "PATH", "tags": "--tag", "cases": "--case"}.get(name, f"--{name.replace('_', '-')}")
