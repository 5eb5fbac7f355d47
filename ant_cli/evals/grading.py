"""From a stored run to its verdict. No session is touched, so it can be done again and again."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from ant_cli.driver.tools import run_command
from ant_cli.evals.cases import Case
from ant_cli.evals.checks import AnswerCheck, Check, CommandCheck, Finding, JudgeCheck, dollars, excerpt
from ant_cli.evals.evidence import Evidence, facts_in, transcript_in
from ant_cli.evals.folder import BASELINE, RUNS, Manifest, ResultsFolder, RunRecord
from ant_cli.evals.judge import Judge, question_for
from ant_cli.evals.results import Attempts, CaseResult, CheckResult, RunResult, Verdict, compared, run_verdict
from ant_cli.evals.running import Job
from ant_cli.follow.ending import Ending
from ant_cli.problems import Failure
from ant_cli.project.layout import Layout
from ant_cli.redaction import mask_text

# The check that every run has, and that is reported only when it does not pass.
FINISHES = "the turn finishes"
_RUBRIC = "the rubric is met"
# Each may hold a run's transcript in memory. And the judge must leave the client a slot for an interrupt.
_AT_ONCE = 8
_LONGEST_REASON = 400


class Grader:
    def __init__(self, folder: ResultsFolder, judge: Judge | None, secrets: Collection[str] = ()) -> None:
        """With no judge, its checks are skipped."""
        self._folder, self._judge, self._secrets = folder, judge, secrets
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def grade(self, job: Job, why_unfinished: str) -> RunResult:
        async with self._slots:
            # Most grading never waits, and a signal or another session must get its turn.
            await asyncio.sleep(0)
            record = job.folder.read()
            if record is None or not record.ending:
                return self.ungraded(job, (record and record.trouble) or why_unfinished)
            try:
                facts = job.folder.derived("evidence", facts_in)
            except Failure as error:
                return self.ungraded(job, error.problems[0].message)
            evidence = Evidence.of(facts, record.agent_ids, job.folder.outputs)
            checks = await self._checks(job, record, evidence)
        with_threads = {thread.agent_id for thread in evidence.threads}
        return RunResult(
            run_verdict(checks),
            checks,
            record.session_id,
            evidence.cents,
            round(evidence.seconds, 3),
            len(evidence.calls),
            evidence.cents_by_agent,
            self._folder.relative(job.folder),
            [key for key, agent_id in record.agent_ids.items() if agent_id in with_threads],
        )

    def ungraded(self, job: Job, why: str) -> RunResult:
        record = job.folder.read() or RunRecord()
        said = f"{why} ({record.session_id})" if record.session_id else why
        checks = [CheckResult(FINISHES, None, self._line(said))]
        folder = self._folder.relative(job.folder) if job.folder.export.exists() else None
        return RunResult(Verdict.NONE, checks, record.session_id, record.cost_cents, folder=folder)

    async def _checks(self, job: Job, record: RunRecord, evidence: Evidence) -> list[CheckResult]:
        if cut_short := _cut_short(job.case, record, evidence):
            return [self._reported(FINISHES, cut_short, evidence)]
        results = [await self._check(check, job, evidence) for check in job.case.checks]
        if job.case.rubric is not None:
            verdict = evidence.rubric_verdict
            got = f"{verdict}: {record.trouble}" if record.trouble else verdict or "a run that had no rubric"
            met = Finding(verdict == "satisfied" if verdict else None, "a satisfied grader", got)
            results.append(self._reported(_RUBRIC, met, evidence))
        return results

    async def _check(self, check: Check, job: Job, evidence: Evidence) -> CheckResult:
        if isinstance(check, JudgeCheck):
            return await self._judged(check, job, evidence)
        if isinstance(check, CommandCheck):
            return self._reported(check.label, await _run(check, job, evidence, self._secrets), evidence)
        finding = check.find(evidence)
        if isinstance(check, AnswerCheck) and not finding.passed and evidence.failed_custom_tools:
            # The cause may be the case's own script.
            after = f"{finding.got} after an error from {', '.join(evidence.failed_custom_tools)}"
            finding = finding._replace(got=after)
        return self._reported(check.label, finding, evidence)

    async def _judged(self, check: JudgeCheck, job: Job, evidence: Evidence) -> CheckResult:
        if self._judge is None:
            why = "skipped: the emulator runs no model"
            return CheckResult(self._line(check.label), None, why, skipped=True)
        transcript = []
        if check.sees == "transcript":
            with job.folder.opened_export() as export:
                transcript = list(transcript_in(export))
        question = question_for(check, evidence, transcript, self._judge.usage.model)
        ruling = await self._judge.rule(question, job.folder, self._line)
        reason = self._line(ruling.reason)[:_LONGEST_REASON]
        got = reason if ruling.passed is None else f'"{reason}"'
        finding = Finding(ruling.passed, "the judge to agree", f"{got}; {question.caveat}".removesuffix("; "))
        return replace(self._reported(check.label, finding, evidence), caveat=question.caveat)

    def _reported(self, label: str, finding: Finding, evidence: Evidence) -> CheckResult:
        where = f"({finding.agent or evidence.lead}, {evidence.session_id})"
        why = {
            True: f"got {finding.got}",
            False: f"expected {finding.expected}, got {finding.got} {where}",
            None: f"{finding.got} {where}",
        }[finding.passed]
        return CheckResult(self._line(label), finding.passed, self._line(why))

    def _line(self, text: str) -> str:
        return " ".join(mask_text(text, self._secrets).split())


def _cut_short(case: Case, record: RunRecord, evidence: Evidence) -> Finding | None:
    """Whose doing it was, if the turn did not come to its own end: the agent's fails, and no other counts."""
    detail = f": {record.trouble[:_LONGEST_REASON]}" if record.trouble else ""
    # The lead may answer all the same, without what it asked a failed thread for.
    if error := next((it for it in evidence.platform_errors if not it.is_retried), None):
        said = f"the platform failed with {error.type}: {error.message[:_LONGEST_REASON]}"
        return Finding(None, "", said, error.agent)
    match record.ending:
        case Ending.OVER_BUDGET:
            spent = dollars(evidence.cents or 0)
            return Finding(
                False, "an answer within the budget", f"a session stopped at {spent}", "all agents"
            )
        case Ending.TIMED_OUT:
            return _timed_out(case, evidence)
        case Ending.REFUSED:
            return Finding(False, "an answer", f"a refusal{detail}")
        case Ending.FINISHED | Ending.UNSATISFIED:
            return Finding(None, "", "the export is cut off") if evidence.is_cut_off else None
        case Ending.WAITING:
            return Finding(None, "", "the session would not take an answer to its call")
        case Ending.FAILED:
            return Finding(None, "", f"the turn failed{detail}")
    return Finding(None, "", f"the session was {record.ending}{detail}")


def _timed_out(case: Case, evidence: Evidence) -> Finding | None:
    """The time can also pass because the server cannot be reached, or cannot reach its model."""
    if evidence.is_cut_off:
        return Finding(None, "", "the time passed while the session could not be read")
    # It had ended by itself, unseen, when it was interrupted.
    if evidence.ending in (Ending.FINISHED, Ending.UNSATISFIED):
        return None
    if error := next((it for it in evidence.platform_errors if not it.is_recovered), None):
        said = f"the time passed while the platform was retrying after {error.type}"
        return Finding(None, "", said, error.agent)
    return Finding(False, f"an answer within {case.timeout:g} s", "a session still at work")


async def _run(check: CommandCheck, job: Job, evidence: Evidence, secrets: Collection[str]) -> Finding:
    argv, variables = [*check.argv, str(job.folder.path)], {"ANT_SESSION_ID": evidence.session_id}
    finished = await run_command(argv, cwd=check.folder, variables=variables)
    # Masked before it is cut, or half of a secret would get through.
    last_line = mask_text(finished.stderr or finished.stdout, secrets).strip().rpartition("\n")[2]
    said = f": {excerpt(last_line)}" if last_line else ""
    if finished.exit_code is None:
        return Finding(None, "", f"the command {finished.fault}{said}")
    return Finding(finished.exit_code == 0, "exit 0", f"exit {finished.exit_code}{said}")


def needs_new_session(case: Case, run: RunResult) -> bool:
    """A judge or a command that failed can try again on the session that is stored."""
    return run.verdict is Verdict.NONE and any(
        result.check == FINISHES or not isinstance(check, JudgeCheck | CommandCheck)
        for result, check in zip_longest(run.checks, case.checks)
        if result in run.faults
    )


def case_results(
    cases: Sequence[Case],
    graded: Mapping[Job, RunResult],
    earlier: Mapping[str, Attempts],
    manifest: Manifest,
    layout: Layout,
) -> list[CaseResult]:
    """A baseline is its graded runs if it has any, and else what an `earlier` eval recorded."""
    first: dict[tuple[str, str], list[RunResult]] = {}
    extra: dict[tuple[str, str], list[RunResult]] = {}
    for job in sorted(graded, key=lambda job: job.number):
        # An extra run that never began is still wanted, now and when the folder is read again.
        if not job.is_extra or job.folder.read():
            (extra if job.is_extra else first).setdefault((job.case.name, job.side), []).append(graded[job])

    def attempts(case: Case, side: str) -> Attempts:
        runs = first[case.name, side]
        return Attempts.of(runs, len(runs) if case.strict else case.repeated(len(runs)).needed)

    results = [
        CaseResult(
            case.name,
            attempts(case, RUNS),
            attempts(case, BASELINE) if (case.name, BASELINE) in first else earlier.get(case.name),
            layout.key_for(case.path),
            case.digest,
            case.strict,
            extra.get((case.name, RUNS), ()),
            extra.get((case.name, BASELINE), ()),
        )
        for case in cases
    ]
    return compared(results, paired=manifest.is_paired)
