"""From a stored run to its verdict. No session is touched, so it can be done again and again."""

import asyncio
import hashlib
import json
import os
import re
from dataclasses import asdict, replace
from itertools import zip_longest

from msgspec import convert

from ant_cli.evals.cases import Case
from ant_cli.evals.checks import (
    UNSEEN_OUTPUTS,
    AnswerCheck,
    AnyCheck,
    Check,
    CommandCheck,
    JudgeCheck,
    PureCheck,
    flattened,
    terms_of,
)
from ant_cli.evals.evidence import Evidence, Finding, facts_in, transcripts_in, undecided
from ant_cli.evals.folder import ResultsFolder, RunRecord, writing
from ant_cli.evals.judge import Judge, question_for, record_for
from ant_cli.evals.masking import Unmasked, unmasked_folder
from ant_cli.evals.matchers import excerpt, shortened
from ant_cli.evals.results import CheckResult, RunResult, Verdict, run_verdict
from ant_cli.evals.running import COMPLETE, Job
from ant_cli.evals.tools import NO_ENTRY, NO_TOOL
from ant_cli.problems import Failure
from ant_cli.project.hashing import body_hash
from ant_cli.quantities import money
from ant_cli.redaction import MASK, Secrets, mask_text, passwords_in
from ant_cli.sessions.driver.tools import run_command
from ant_cli.sessions.follow.ending import Ending
from ant_cli.values import JsonObject

# The check that every run has, and that is reported only when it does not pass.
_FINISHES = "the turn finishes"
_RUBRIC = "the rubric is met"
# Each may hold a run's transcript in memory. And the judge must leave the client a slot for an interrupt.
_AT_ONCE = 8
_LONGEST_REASON = 400
_HIDDEN = undecided("a secret is masked in the stored run, so only a new one can tell")
# How a shell, and then Python and Node, say that something is not installed.
_NOT_RUN = (126, 127)
_NO_MODULE = re.compile(r"^(ModuleNotFoundError: |Error: Cannot find module )", re.MULTILINE)


class Grader:
    def __init__(self, folder: ResultsFolder, judge: Judge | None, secrets: Secrets) -> None:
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
            unmasked = job.unmasked.copy()
            job.unmasked.clear()
            try:
                # Not "evidence", which 0.2 keeps in another shape.
                facts = job.folder.derived("facts", facts_in)
            except Failure as error:
                return self.ungraded(job, error.problems[0].message)
            evidence, real, grader = _evidence(facts, job, record, {}), None, self
            if unmasked:
                with job.folder.opened_export(unmasked) as export:
                    real = _evidence(facts_in(export), job, record, unmasked)
                # A judge or a command can repeat a password without the URL that gives it away.
                found = (
                    it for data in unmasked.values() for it in passwords_in(data.decode(errors="replace"))
                )
                grader = Grader(self._folder, self._judge, self._secrets.including(*found))
            checks = await grader._checks(job, record, evidence, real)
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
            [mask_text(turn.answer, self._secrets.values) for turn in evidence.turns],
            [
                self._line(f"{call.name} {shortened(json.dumps(call.input, ensure_ascii=False))}")
                for call in evidence.calls
                if call.error in (NO_ENTRY, NO_TOOL.format(call.name))
            ],
        )

    def ungraded(self, job: Job, why: str) -> RunResult:
        record = job.folder.read() or RunRecord()
        said = f"{why} ({record.session_id})" if record.session_id else why
        checks = [CheckResult(_FINISHES, None, self._line(said))]
        folder = self._folder.relative(job.folder) if job.folder.export.exists() else None
        return RunResult(Verdict.NONE, checks, record.session_id, record.cost_cents, folder=folder)

    async def _checks(
        self, job: Job, record: RunRecord, evidence: Evidence, real: Evidence | None
    ) -> list[CheckResult]:
        """`evidence` is what is stored. If it is masked, a run that has just ended has the `real` too."""
        case = job.case
        is_conversation = len(case.messages) > 1
        if cut_short := _cut_short(case, record, evidence):
            stopped_in = len(evidence.turns) if is_conversation and record.ending not in COMPLETE else None
            return [_in_turn(self._reported(_FINISHES, cut_short, evidence), stopped_in)]
        results = [_in_turn(await self._check(it, job, evidence, real), it.turn) for it in case.checks]
        for number, (message, turn) in enumerate(zip(case.messages, evidence.turns, strict=False), 1):
            if message.rubric is not None:
                verdict, reason = turn.rubric_verdict, turn.rubric_reason[:_LONGEST_REASON]
                is_met = verdict == "satisfied" if verdict else None
                got = f"{verdict}: {reason}" if reason and not is_met else verdict
                finding = Finding(is_met, "a satisfied grader", got or "a run that had no rubric")
                result = self._reported(_RUBRIC, finding, evidence)
                results.append(_in_turn(result, number if is_conversation else None))
        return results

    async def _any(self, check: AnyCheck, job: Job, evidence: Evidence, real: Evidence | None) -> CheckResult:
        """The judge comes last, so that it is not paid where code has settled the matter."""
        label, results = self._line(check.label), []
        for option in sorted(check.options, key=lambda it: isinstance(it, JudgeCheck)):
            results.append(result := await self._check(option, job, evidence, real))
            if result.passed:
                return replace(result, check=label, why=f"{result.check}: {result.why}")
        # One that could not tell, or was skipped, might have passed.
        if untold := [result for result in results if result.passed is None]:
            return replace(min(untold, key=lambda it: it.skipped), check=label)
        caveat = next((it.caveat for it in results if it.caveat), "")
        event_id = next((it.event_id for it in results if it.event_id), "")
        return CheckResult(
            label, False, "; ".join(it.why for it in results), caveat=caveat, event_id=event_id
        )

    async def _check(self, check: Check, job: Job, evidence: Evidence, real: Evidence | None) -> CheckResult:
        """What only the real evidence can show is kept, for a regrade or a resume that no longer has it."""
        if isinstance(check, AnyCheck):
            return await self._any(check, job, evidence, real)
        evidence, real = evidence.of_turn(check.turn), real and real.of_turn(check.turn)
        if isinstance(check, JudgeCheck):
            result = await self._judged(check, job, real or evidence)
        elif isinstance(check, CommandCheck):
            finding = await _run(check, job, real or evidence, self._secrets)
            result = self._reported(check.label, finding, evidence)
        else:
            result = self._reported(check.label, await _find(check, evidence, real), evidence)
        if real and result.passed is not None:
            job.folder.keep_ruling(self._digest_of(check), asdict(result))
        elif result.passed is None and not (real or result.skipped) and evidence.has_masked_work:
            kept = job.folder.rulings().get(self._digest_of(check))
            return CheckResult(**kept) if kept else result
        return result

    def _digest_of(self, check: Check) -> str:
        """Of all that decides it, its script or its judge too."""
        paths = [check.folder / word for word in check.argv] if isinstance(check, CommandCheck) else []
        scripts = [hashlib.sha256(it.read_bytes()).hexdigest() for it in paths if os.path.isfile(it)]
        model = self._judge.usage.model if self._judge and isinstance(check, JudgeCheck) else ""
        return body_hash([terms_of(check), scripts, model])

    async def _judged(self, check: JudgeCheck, job: Job, evidence: Evidence) -> CheckResult:
        if self._judge is None:
            why = "skipped: the emulator runs no model"
            return CheckResult(self._line(check.label), None, why, skipped=True)
        if check.sees == "files" and evidence.may_lack_outputs:
            return self._reported(check.label, UNSEEN_OUTPUTS, evidence)
        transcripts = []
        if check.sees == "transcript":
            with job.folder.opened_export(evidence.unmasked) as export:
                transcripts = transcripts_in(export)
            transcripts = [transcripts[check.turn - 1]] if check.turn else transcripts
        record = list(record_for(check, evidence, transcripts))
        if evidence.may_be_masked and MASK in str([entry for entry in record if "task" not in entry]):
            return self._reported(check.label, _HIDDEN, evidence)
        question = question_for(check, record, self._judge.usage.model)
        ruling = await self._judge.rule(question, job.folder, self._line)
        reason = self._line(ruling.reason)[:_LONGEST_REASON]
        got = reason if ruling.passed is None else f'"{reason}"'
        got = f"{got}; {question.caveat}".removesuffix("; ")
        finding = Finding(ruling.passed, "the judge to agree", got, event_id=evidence.turns[-1].answer_id)
        return replace(self._reported(check.label, finding, evidence), caveat=question.caveat)

    def _reported(self, label: str, finding: Finding, evidence: Evidence) -> CheckResult:
        turn = evidence.turn_with(finding.event_id) if len(evidence.turns) > 1 else None
        when = f" in turn {turn}" if turn else ""
        where = f"({finding.agent or evidence.lead}{when}, {evidence.session_id})"
        why = {
            True: f"got {finding.got}",
            False: f"expected {finding.expected}, got {finding.got} {where}",
            None: f"{finding.got} {where}",
        }[finding.passed]
        return CheckResult(self._line(label), finding.passed, self._line(why), event_id=finding.event_id)

    def _line(self, text: str) -> str:
        return " ".join(mask_text(text, self._secrets.values).split())


def _evidence(facts: JsonObject, job: Job, record: RunRecord, unmasked: Unmasked) -> Evidence:
    rest = {
        "agent_ids": record.agent_ids,
        "outputs_folder": job.folder.outputs,
        "may_lack_outputs": record.may_lack_outputs,
        "may_be_masked": not (record.is_verbatim or unmasked),
        "unmasked": unmasked,
    }
    return convert(facts | rest, Evidence)


def _in_turn(result: CheckResult, turn: int | None) -> CheckResult:
    return replace(result, check=f"turn {turn}: {result.check}", turn=turn) if turn else result


def _cut_short(case: Case, record: RunRecord, evidence: Evidence) -> Finding | None:
    """Whose doing it was, if the turn did not come to its own end: the agent's fails, and no other counts."""
    detail = f": {record.trouble[:_LONGEST_REASON]}" if record.trouble else ""
    # The lead may answer all the same, without what it asked a failed thread for.
    if error := next((it for it in evidence.platform_errors if not it.is_retried), None):
        said = f"the platform failed with {error.type}: {error.message[:_LONGEST_REASON]}"
        return undecided(said, error.agent)
    if call := evidence.broken_call:
        return undecided(f"the case's tool {call.name} could not run: {call.error:.{_LONGEST_REASON}}")
    match record.ending:
        case Ending.OVER_BUDGET:
            got = f"a session stopped at {money(evidence.cents or 0)}"
            return Finding(False, "an answer within the budget", got, "all agents")
        case Ending.TIMED_OUT:
            return _timed_out(case, evidence)
        case Ending.REFUSED:
            return Finding(False, "an answer", f"a refusal{detail}")
        case Ending.FINISHED | Ending.UNSATISFIED:
            if evidence.is_cut_off:
                return undecided("the export is cut off")
            said = f"the session has {len(evidence.turns)} of the case's {len(case.messages)} turns"
            return undecided(said) if len(evidence.turns) < len(case.messages) else None
        case Ending.WAITING:
            return undecided("the session would not take an answer to its call")
        case Ending.FAILED:
            return undecided(f"the turn failed{detail}")
    return undecided(f"the session was {record.ending}{detail}")


def _timed_out(case: Case, evidence: Evidence) -> Finding | None:
    """The time can also pass because the server cannot be reached, or cannot reach its model."""
    if evidence.is_cut_off:
        return undecided("the time passed while the session could not be read")
    # It had ended by itself, unseen, when it was interrupted.
    if evidence.ending in COMPLETE and len(evidence.turns) >= len(case.messages):
        return None
    if error := next((it for it in evidence.platform_errors if not it.is_recovered), None):
        said = f"the time passed while the platform was retrying after {error.type}"
        return undecided(said, error.agent)
    return Finding(False, f"an answer within {case.timeout:g} s", "a session still at work")


async def _find(check: PureCheck, evidence: Evidence, real: Evidence | None) -> Finding:
    async def find(within: Evidence) -> Finding:
        # In a thread, a slow pattern holds up no session and no signal. Other checks are quicker without.
        return await asyncio.to_thread(check.find, within) if check.has_pattern else check.find(within)

    try:
        finding = await find(evidence)
        if finding.passed is None and real:
            # Only the stored text is quoted, since half of a secret would get past the masking.
            finding = (await find(real))._replace(got=finding.got)
    except TimeoutError as error:
        return undecided(str(error))
    failed = sorted({call.name for call in evidence.calls if call.error is not None})
    if isinstance(check, AnswerCheck) and not finding.passed and failed:
        # The cause may be the case's own script.
        return finding._replace(got=f"{finding.got} after an error from {', '.join(failed)}")
    return finding


async def _run(check: CommandCheck, job: Job, evidence: Evidence, secrets: Secrets) -> Finding:
    if evidence.has_masked_work:
        return _HIDDEN
    with writing(job.folder.path), unmasked_folder(job.folder, evidence.unmasked) as folder:
        variables = {"ANT_SESSION_ID": evidence.session_id}
        finished = await run_command(
            [*check.argv, str(folder)], cwd=check.folder, environ=job.case.environ, variables=variables
        )
    # Masked before it is cut, or half of a secret would get through.
    last_line = mask_text(finished.stderr or finished.stdout, secrets.values).strip().rpartition("\n")[2]
    said = f": {excerpt(last_line)}" if last_line else ""
    if finished.exit_code is None:
        return undecided(f"the command {finished.fault}{said}")
    if finished.exit_code in _NOT_RUN or (finished.exit_code and _NO_MODULE.search(finished.stderr)):
        return undecided(f"the command could not run, and {finished.fault}{said}")
    return Finding(finished.exit_code == 0, "exit 0", f"exit {finished.exit_code}{said}")


def needs_new_session(case: Case, run: RunResult) -> bool:
    """A judge or a command that failed can try again on the session that is stored, unless it is masked."""
    return run.verdict is Verdict.NONE and any(
        result.check.removeprefix(f"turn {result.turn}: ") == _FINISHES
        or result.why.startswith((_HIDDEN.got, UNSEEN_OUTPUTS.got))
        or not (check and any(isinstance(it, JudgeCheck | CommandCheck) for it in flattened([check])))
        for result, check in zip_longest(run.checks, case.checks)
        if result in run.faults
    )
