"""The checks. Those that need no program and no model are pure functions of a run's evidence."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.evals.evidence import Evidence, Finding, Thread, undecided
from ant_cli.evals.matchers import IS_MASKED, TextTests, composed, is_found, is_text, shortened
from ant_cli.kinds.agent import BUILT_IN_TOOLS
from ant_cli.problems import Location
from ant_cli.project.resources import leaves
from ant_cli.quantities import money
from ant_cli.redaction import MASK
from ant_cli.values import Json

ROLES = ("advisor", "inline", "workflow")
_MOST_NAMED = 5
UNSEEN_OUTPUTS = undecided("the run did not wait for its outputs, as its checks needed no more")


@dataclass(frozen=True)
class _Check:
    # The only one that it sees, counted from 1. With none it sees the whole session.
    turn: int | None = field(default=None, kw_only=True)

    @property
    def has_pattern(self) -> bool:
        return False


@dataclass(frozen=True)
class AgentRef:
    """An agent's file, or one of `ROLES`, which has no key."""

    name: str
    key: str = ""
    location: Location | None = None

    def threads(self, evidence: Evidence) -> list[Thread]:
        if not self.key and self.name == "workflow":
            return [t for t in evidence.threads if t.is_in_workflow]
        if not self.key:
            return [t for t in evidence.threads if t.role == self.name]
        if self.key in evidence.agent_ids:
            return [t for t in evidence.threads if t.agent_id == evidence.agent_ids[self.key]]
        # The file has been moved since the run.
        return [t for t in evidence.threads if t.role != "inline" and t.agent == self.name]


@dataclass(frozen=True)
class Bounds:
    least: int
    most: int | None

    def __contains__(self, number: int) -> bool:
        return self.least <= number and (self.most is None or number <= self.most)

    def is_settled_by(self, number: int) -> bool:
        """Whether any greater number would get the same verdict."""
        return number >= self.least if self.most is None else number > self.most

    def event_to_show(self, event_ids: Sequence[str]) -> str:
        """The first that is one too many, or else the first."""
        return next(iter(event_ids[self.most or 0 :] or event_ids), "")

    def of(self, noun: str) -> str:
        if self.most is None:
            return f"at least {_count(self.least, noun)}"
        if self.most == 0:
            return f"no {noun}"
        start = {0: "at most", self.most: "exactly"}.get(self.least, f"{self.least} to")
        return f"{start} {_count(self.most, noun)}"


@dataclass(frozen=True)
class AnswerCheck(_Check):
    tests: TextTests

    @property
    def label(self) -> str:
        return f"answer {self.tests.label}"

    @property
    def has_pattern(self) -> bool:
        return self.tests.has_pattern

    def find(self, evidence: Evidence) -> Finding:
        last = evidence.turns[-1]
        finding = self.tests.find(last.answer, is_masked=evidence.may_be_masked)
        return finding._replace(event_id=last.answer_id)


@dataclass(frozen=True)
class FileCheck(_Check):
    pattern: str
    tests: TextTests

    @property
    def label(self) -> str:
        return f"file {self.pattern} {self.tests.label or 'exists'}"

    @property
    def has_pattern(self) -> bool:
        return self.tests.has_pattern

    def find(self, evidence: Evidence) -> Finding:
        """No file of that name may have what `lacks` names, and one of them must pass the other tests."""
        names = [name for name in evidence.outputs if name == self.pattern or fnmatchcase(name, self.pattern)]
        banned, wanted = TextTests(lacks=self.tests.lacks), replace(self.tests, lacks=())
        in_all = [_in_file(banned, name, evidence) for name in names]
        in_one = [_in_file(wanted, name, evidence) for name in names]
        if evidence.may_lack_outputs and self.pattern not in names:
            in_one.append(UNSEEN_OUTPUTS)
            in_all += [UNSEEN_OUTPUTS] if banned.lacks else []
        others = f"only {_tally(list(evidence.outputs))}" if evidence.outputs else "no output"
        best = max(in_one, key=_rank, default=Finding(False, f"the output {self.pattern}", others))
        return min([best, *in_all], key=_rank)


def _in_file(tests: TextTests, name: str, evidence: Evidence) -> Finding:
    if not tests.label:
        return Finding(True, "", name)
    text = evidence.read_output(name).decode("utf-8-sig", "replace")
    found = tests.find(text, is_masked=evidence.may_be_masked)
    if found.passed is False:
        return found._replace(expected=f"{found.expected} in {name}")
    if tests.lacks and not is_text(text):
        return undecided(f"{name} is not UTF-8 text; a `command` can look inside it")
    return found._replace(got=name if found.passed else f"{name}: {found.got}")


def _rank(finding: Finding) -> int:
    return (False, None, True).index(finding.passed)


@dataclass(frozen=True)
class ThreadCheck(_Check):
    who: AgentRef
    bounds: Bounds

    @property
    def label(self) -> str:
        return f"thread {self.who.name}: {self.bounds.of('thread')}"

    def find(self, evidence: Evidence) -> Finding:
        # The primary thread is given work by the user, and not by the team.
        given = [evidence.work.get(it.id, "") for it in self.who.threads(evidence) if it.role != "primary"]
        workers = _tally(thread.agent for thread in evidence.threads if thread.role != "primary")
        got = f"{len(given)}; work went to {workers or 'no other agent'}"
        expected = self.bounds.of("thread")
        return Finding(
            len(given) in self.bounds, expected, got, self.who.name, self.bounds.event_to_show(given)
        )


@dataclass(frozen=True)
class ToolCheck(_Check):
    pattern: str
    who: AgentRef | None
    bounds: Bounds
    input_matches: str | None
    location: Location

    @property
    def label(self) -> str:
        return f"tool {self.pattern}{f' by {self.who.name}' if self.who else ''}: {self._expected}"

    @property
    def has_pattern(self) -> bool:
        return self.input_matches is not None

    @property
    def _expected(self) -> str:
        matching = f" matching /{self.input_matches}/" if self.input_matches else ""
        return self.bounds.of("call") + matching

    def find(self, evidence: Evidence) -> Finding:
        """A call counts even if it was denied, since the agent tried."""
        threads = {thread.id for thread in (self.who.threads(evidence) if self.who else evidence.threads)}
        made = [call for call in evidence.calls if call.thread in threads]
        named = [c for c in made if fnmatchcase(c.label, self.pattern) or fnmatchcase(c.name, self.pattern)]
        counted = [call for call in named if self._takes(call.input)]
        if shown := counted or named:
            given = shortened(json.dumps(shown[0].input, ensure_ascii=False))
            got = f"{len(counted)}, {'first' if counted else 'but one'} with {given}"
        else:
            got = f"0; the calls were to {_tally(call.label for call in made)}" if made else "no call at all"
        callers = _tally(call.agent for call in shown)
        agent = self.who.name if self.who else callers or "any agent"
        event_id = self.bounds.event_to_show([call.id for call in counted or named[:1]])
        finding = Finding(len(counted) in self.bounds, self._expected, got, agent, event_id)
        for error in evidence.server_errors:
            if may_be_of_server(self.pattern, error.server) and not self.bounds.is_settled_by(len(counted)):
                said = f"the MCP server {error.server} failed with {error.type}: {shortened(error.message)}"
                return Finding(None, self._expected, said, error.agent)
        if self.input_matches and evidence.may_be_masked:
            masked = [call for call in named if MASK in json.dumps(call.input)]
            if masked and not self.bounds.is_settled_by(sum(call not in masked for call in counted)):
                given = shortened(json.dumps(masked[0].input, ensure_ascii=False))
                return Finding(None, self._expected, f"a call with {given}, {IS_MASKED}", agent)
        return finding

    def _takes(self, given: Json) -> bool:
        if self.input_matches is None:
            return True
        # Each value too, so that a pattern need not know how JSON escapes a quote or a newline.
        texts = (json.dumps(given, ensure_ascii=False), *map(str, leaves(given)))
        return any(is_found(composed(self.input_matches), composed(text)) for text in texts)


@dataclass(frozen=True)
class CostCheck(_Check):
    most_cents: int
    who: AgentRef | None

    @property
    def label(self) -> str:
        return f"cost{f' of {self.who.name}' if self.who else ''}: at most {money(self.most_cents)}"

    def find(self, evidence: Evidence) -> Finding:
        costs = [t.cents for t in self.who.threads(evidence)] if self.who else [evidence.cents]
        known, agent = sum(filter(None, costs)), self.who.name if self.who else "all agents"
        expected = f"at most {money(self.most_cents)}"
        if None in costs and known <= self.most_cents:
            return Finding(None, expected, "no cost from the server", agent)
        return Finding(known <= self.most_cents, expected, money(known), agent)


@dataclass(frozen=True)
class SecondsCheck(_Check):
    most: float

    @property
    def label(self) -> str:
        return f"seconds: at most {self.most:g}"

    def find(self, evidence: Evidence) -> Finding:
        seconds = evidence.seconds
        return Finding(seconds <= self.most, f"at most {self.most:g} s", f"{seconds:.2f} s", "all agents")


@dataclass(frozen=True)
class JudgeCheck(_Check):
    criteria: str
    sees: str

    @property
    def label(self) -> str:
        return f"judge: {shortened(self.criteria)}"


@dataclass(frozen=True)
class CommandCheck(_Check):
    written: str
    argv: Sequence[str]
    folder: Path

    @property
    def label(self) -> str:
        return f"command {self.written}"


@dataclass(frozen=True)
class AnyCheck(_Check):
    options: Sequence["SingleCheck"]

    @property
    def label(self) -> str:
        return f"any of: {'; '.join(option.label for option in self.options)}"


PureCheck = AnswerCheck | FileCheck | ThreadCheck | ToolCheck | CostCheck | SecondsCheck
SingleCheck = PureCheck | JudgeCheck | CommandCheck
Check = SingleCheck | AnyCheck


def flattened(checks: Iterable[Check]) -> Iterator[SingleCheck]:
    """With its options in place of each `any`."""
    for check in checks:
        yield from check.options if isinstance(check, AnyCheck) else [check]


def for_turn(check: Check, turn: int) -> Check:
    if isinstance(check, AnyCheck):
        return AnyCheck([replace(option, turn=turn) for option in check.options], turn=turn)
    return replace(check, turn=turn)


def reads_outputs(check: Check) -> bool:
    is_of_files = isinstance(check, JudgeCheck) and check.sees == "files"
    return is_of_files or isinstance(check, FileCheck | CommandCheck)


def terms_of(check: Check) -> Json:
    """All that decides it. A label alone shortens long texts and leaves a schema out."""
    if check.turn:
        return [check.turn, terms_of(replace(check, turn=None))]
    if isinstance(check, AnyCheck):
        return {"any": list(map(terms_of, check.options))}
    if isinstance(check, AnswerCheck | FileCheck):
        return [check.label, *check.tests.contains, *check.tests.lacks, check.tests.schema]
    return [check.criteria, check.sees] if isinstance(check, JudgeCheck) else check.label


def may_be_of_server(pattern: str, server: str) -> bool:
    """Whether a tool's name, with or without its `SERVER.`, could be that of one of this MCP server's."""
    prefix, dot, _ = pattern.partition(".")
    return fnmatchcase(server.partition(".")[0], prefix) if dot else pattern not in BUILT_IN_TOOLS


def _count(number: int, noun: str) -> str:
    """With no comma in the number, since a label is part of the digest that stored results have."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _tally(names: Iterable[str]) -> str:
    counts = Counter(names)
    named = [name if times == 1 else f"{name} ×{times}" for name, times in counts.most_common(_MOST_NAMED)]
    return ", ".join(named) + (f" and {len(counts) - len(named)} more" if len(counts) > len(named) else "")
