"""The part of an eval that costs money, and leaving nothing behind however it ends."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ant_cli.api.errors import ApiError, explained
from ant_cli.evals.cases import Case
from ant_cli.evals.folder import DEPLOYED, RUNS, Manifest, ResultsFolder
from ant_cli.evals.grading import Grader, needs_new_session
from ant_cli.evals.judge import Judge
from ant_cli.evals.results import CAPPED, JUDGE_FAILED, STOPPED, JudgeUsage, RunResult
from ant_cli.evals.running import Job, Run, stop_orphan
from ant_cli.evals.schedule import extra_jobs, planned_jobs, run_all
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.drafts import discard_draft, push_draft
from ant_cli.ops.evals.results import case_results, recorded_baseline
from ant_cli.ops.evals.subjects import Subjects
from ant_cli.problems import Failure, Problem, warning
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin
from ant_cli.redaction import Secrets

# After a signal, for the draft's writes in flight to land, so that they can be found and discarded.
_SECONDS_TO_LAND = 3


@dataclass(frozen=True)
class RoundStarted:
    jobs: Sequence[Job]
    # Those of every round so far.
    runs: Mapping[Job, Run]


@dataclass(frozen=True)
class RunStarted:
    job: Job


@dataclass(frozen=True)
class RunGraded:
    job: Job
    result: RunResult


class Execution:
    def __init__(
        self,
        checkout: Checkout,
        folder: ResultsFolder,
        manifest: Manifest,
        subjects: Subjects,
        cases: Sequence[Case],
        secrets: Secrets,
    ) -> None:
        self.graded: dict[Job, RunResult] = {}
        self._checkout, self._manifest, self._subjects = checkout, manifest, subjects
        self._folder, self._cases, self._secrets = folder, cases, secrets
        self._jobs = planned_jobs(cases, manifest, folder)
        self._judge = None if checkout.options.local else Judge(checkout.api, manifest.judge_model, folder)
        self._grader = Grader(folder, self._judge, secrets)
        self._runs: dict[Job, Run] = {}
        self._tried: set[Job] = set()
        self._warned: set[str] = set()
        self._has_draft = bool(manifest.draft)

    @property
    def judge_usage(self) -> JudgeUsage | None:
        return self._judge.usage if self._judge else None

    @property
    def judge_error(self) -> ApiError | None:
        """The one that stopped the eval."""
        return self._judge.fatal_error if self._judge else None

    @property
    def was_capped(self) -> bool:
        return any(not run.is_over and job not in self._tried for job, run in self._runs.items())

    @property
    def may_gain_from_resume(self) -> bool:
        is_judge_owed = bool(self._judge and self._judge.failures)
        return is_judge_owed or any(needs_new_session(job.case, run) for job, run in self.graded.items())

    async def run(self, at_once: int, *, is_resumed: bool) -> None:
        """However the work ends, its sessions are interrupted and then the draft is discarded."""
        try:
            await self._work(at_once, is_resumed)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            if self._has_draft:
                await self._discard()
            for job in self._jobs:
                if job not in self.graded:
                    self.graded[job] = self._grader.ungraded(job, STOPPED)

    async def _work(self, at_once: int, is_resumed: bool) -> None:
        checkout, subjects, manifest = self._checkout, self._subjects, self._manifest
        deployed, orphan_cents = subjects.deployed(manifest.deployed_versions), await self._stop_orphans()
        own = await self._push(is_new=not is_resumed) if manifest.draft and self._cases else deployed

        def add(jobs: Sequence[Job]) -> None:
            for job in jobs:
                pins, label = (own, manifest.subject) if job.side == RUNS else (deployed, DEPLOYED)
                self._runs[job] = Run(checkout.api, job, subjects.of(job.case, pins, label), self._secrets)

        async def run_round(jobs: Sequence[Job]) -> None:
            runs, cap = {job: self._runs[job] for job in jobs}, manifest.max_cost_cents
            spent = sum(
                run.replaced_cents + (0 if job in runs else run.most_cents) for job, run in self._runs.items()
            )
            self._tried.difference_update(jobs)
            checkout.emit(RoundStarted(jobs, self._runs))
            judged = self._judge.earlier_cents if self._judge else 0
            left = math.inf if cap is None else cap - spent - orphan_cents - judged
            await run_all(
                runs, self._carry_out, self._grade, at_once=at_once, cap_cents=left, judge=self._judge
            )

        add(self._jobs)
        # A run gets one new session for each resume, which is what the ceiling allowed for.
        inherited = [job for job, run in self._runs.items() if run.may_be_replaced]
        await run_round(self._jobs)
        undecided = [job for job in inherited if self._runs[job].is_over and self._runs[job].may_be_replaced]
        for job in undecided:
            self._runs[job].start_over()
        await run_round(undecided)
        while extra := self._extra_jobs():
            add(extra)
            self._jobs += extra
            await run_round(extra)

    async def _carry_out(self, job: Job) -> None:
        self._tried.add(job)
        self.graded.pop(job, None)
        self._checkout.emit(RunStarted(job))
        await self._runs[job].carry_out(self._warn_once)

    async def _grade(self, job: Job) -> None:
        result = await self._grader.grade(job, JUDGE_FAILED if self.judge_error else CAPPED)
        self.graded[job] = result
        self._runs[job].mark(is_final=not needs_new_session(job.case, result))
        self._checkout.emit(RunGraded(job, result))

    def _warn_once(self, problem: Problem) -> None:
        """However many sessions meet it."""
        if problem.message not in self._warned:
            self._warned.add(problem.message)
            self._checkout.warn(problem)

    async def _stop_orphans(self) -> int:
        """What the sessions cost that were replaced, or whose case is gone."""
        orphans = self._folder.records(self._manifest, but=(job.folder for job in self._jobs))
        live = [run for run, record in orphans.items() if record.tag and not record.ending]
        ended = await asyncio.gather(*(stop_orphan(self._checkout.api, run, orphans[run]) for run in live))
        orphans.update(zip(live, ended, strict=True))
        if left := join_names(it.session_id or it.tag for it in ended if it.tag and not it.ending):
            said = f"sessions of cases that are gone may still be running, within their budgets: {left}"
            self._checkout.warn(warning(said, "resuming again tries to stop them"))
        return sum(record.most_cents for record in orphans.values())

    def _extra_jobs(self) -> list[Job]:
        """Those that the gate wants, and that have not had their chance."""
        folder, manifest = self._folder, self._manifest
        earlier = recorded_baseline(folder, manifest)
        results = case_results(self._checkout, manifest, self._cases, self.graded, earlier)
        wanted = [(case, it.extra_runs_wanted) for case, it in zip(self._cases, results, strict=True)]
        known = {job.folder for job in self._jobs}
        return [job for job in extra_jobs(wanted, manifest, folder) if job.folder not in known]

    async def _push(self, *, is_new: bool) -> Mapping[str, Pin]:
        subjects = self._subjects
        pushing = asyncio.create_task(
            push_draft(self._checkout, subjects.project, self._manifest.draft, is_new=is_new)
        )
        try:
            draft = await asyncio.shield(pushing)
        except asyncio.CancelledError:
            with suppress(TimeoutError, Failure):
                await asyncio.wait_for(pushing, _SECONDS_TO_LAND)
            raise
        self._has_draft = bool(draft.copied) or not is_new
        return draft.pins

    async def _discard(self) -> None:
        name = self._manifest.draft
        try:
            with explained("discard the draft"):
                await discard_draft(self._checkout, name)
        except Failure as error:
            said = f"the draft {name} may be left behind: {error.problems[0].message}"
            self._checkout.warn(warning(said, f"`{self._discard_command}` removes it"))
        self._has_draft = False

    @property
    def _discard_command(self) -> str:
        return self._checkout.options.command("drafts", "discard", self._manifest.draft)

    def last_words(self) -> str:
        resume = self._checkout.options.command(
            "eval", "--resume", self._checkout.layout.relative(self._folder.path)
        )
        draft = f", and `{self._discard_command}` removes its draft" if self._has_draft else ""
        return f"sessions may still be running, within their budgets; `{resume}` carries the eval on{draft}"
