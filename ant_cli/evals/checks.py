"""The checks. Those that need no program and no model are pure functions of a run's evidence."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ant_cli.evals.evidence import Evidence, Thread
from ant_cli.evals.schemas import schema_fault
from ant_cli.problems import Location
from ant_cli.project.resources import leaves
from ant_cli.redaction import mask_text
from ant_cli.values import Json

ROLES = ("advisor", "inline", "workflow")
_EXCERPT = 100
_MOST_NAMED = 5


class Finding(NamedTuple):
    # None where the evidence cannot tell.
    passed: bool | None
    expected: str
    got: str
    # Whom it is about, if not the session's own agent.
    agent: str = ""


@dataclass(frozen=True)
class Who:
    """An agent's file, or one of `ROLES`, which has no key."""

    name: str
    key: str = ""
    location: Location | None = None

    def threads(self, evidence: Evidence) -> list[Thread]:
        if not self.key:
            return [
                t
                for t in evidence.threads
                if (t.is_in_workflow if self.name == "workflow" else t.role == self.name)
            ]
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

    def of(self, noun: str) -> str:
        if self.most is None:
            return f"at least {_count(self.least, noun)}"
        if self.most == 0:
            return f"no {noun}"
        start = {0: "at most", self.most: "exactly"}.get(self.least, f"{self.least} to")
        return f"{start} {_count(self.most, noun)}"


@dataclass(frozen=True)
class TextTests:
    contains: Sequence[str] = ()
    lacks: Sequence[str] = ()
    matches: Sequence[re.Pattern[str]] = ()
    schema: Json = None

    @property
    def label(self) -> str:
        return ", ".join(
            [
                *([f"contains {', '.join(map(excerpt, self.contains))}"] if self.contains else []),
                *([f"lacks {', '.join(map(excerpt, self.lacks))}"] if self.lacks else []),
                *(f"matches /{pattern.pattern}/" for pattern in self.matches),
                *(["fits the schema"] if self.schema is not None else []),
            ]
        )

    def faults(self, text: str) -> Iterator[tuple[str, str]]:
        """What was expected and what was there, for each test that fails."""
        text = _composed(text)
        for wanted in map(_composed, self.contains):
            if wanted not in text:
                other_case = re.search(re.escape(wanted), text, re.IGNORECASE)
                got = f"{excerpt(other_case[0])}, in another case" if other_case else excerpt(text)
                yield excerpt(wanted), got
        for unwanted in map(_composed, self.lacks):
            if unwanted in text:
                yield f"no {excerpt(unwanted)}", excerpt(text, around=unwanted)
        for pattern in self.matches:
            if not pattern.search(text):
                yield f"a match for /{pattern.pattern}/", excerpt(text)
        if self.schema is not None:
            try:
                fault = schema_fault(self.schema, json.loads(text))
            except (ValueError, RecursionError):
                yield "JSON and nothing else", excerpt(text)
            else:
                yield from [("JSON that fits the schema", _shortened(fault))] if fault else []


@dataclass(frozen=True)
class AnswerCheck:
    tests: TextTests

    @property
    def label(self) -> str:
        return f"answer {self.tests.label}"

    def find(self, evidence: Evidence) -> Finding:
        fault = next(self.tests.faults(evidence.answer), None)
        return Finding(False, *fault) if fault else Finding(True, "", excerpt(evidence.answer))


@dataclass(frozen=True)
class FileCheck:
    pattern: str
    tests: TextTests

    @property
    def label(self) -> str:
        return f"file {self.pattern} {self.tests.label or 'exists'}"

    def find(self, evidence: Evidence) -> Finding:
        faults = []
        for name, path in evidence.outputs.items():
            if name == self.pattern or fnmatchcase(name, self.pattern):
                text = path.read_text("utf-8-sig", "replace") if self.tests.label else ""
                if not (fault := next(self.tests.faults(text), None)):
                    return Finding(True, "", name)
                faults.append(Finding(False, f"{fault[0]} in {name}", fault[1]))
        others = f"only {_tally(evidence.outputs)}" if evidence.outputs else "no output"
        return faults[0] if faults else Finding(False, f"the output {self.pattern}", others)


@dataclass(frozen=True)
class ThreadCheck:
    who: Who
    bounds: Bounds

    @property
    def label(self) -> str:
        return f"thread {self.who.name}: {self.bounds.of('thread')}"

    def find(self, evidence: Evidence) -> Finding:
        # The primary thread is given work by the user, and not by the team.
        number = sum(thread.role != "primary" for thread in self.who.threads(evidence))
        workers = _tally(thread.agent for thread in evidence.threads if thread.role != "primary")
        got = f"{number}; work went to {workers or 'no other agent'}"
        return Finding(number in self.bounds, self.bounds.of("thread"), got, self.who.name)


@dataclass(frozen=True)
class ToolCheck:
    pattern: str
    who: Who | None
    bounds: Bounds
    input_matches: re.Pattern[str] | None
    location: Location

    @property
    def label(self) -> str:
        return f"tool {self.pattern}{f' by {self.who.name}' if self.who else ''}: {self._expected}"

    @property
    def _expected(self) -> str:
        matching = f" matching /{self.input_matches.pattern}/" if self.input_matches else ""
        return self.bounds.of("call") + matching

    def find(self, evidence: Evidence) -> Finding:
        """A call counts even if it was denied, since the agent tried."""
        threads = {thread.id for thread in (self.who.threads(evidence) if self.who else evidence.threads)}
        made = [call for call in evidence.calls if call.thread in threads]
        named = [c for c in made if fnmatchcase(c.label, self.pattern) or fnmatchcase(c.name, self.pattern)]
        counted = [call for call in named if self._takes(call.input)]
        if shown := counted or named:
            given = _shortened(json.dumps(shown[0].input, ensure_ascii=False))
            got = f"{len(counted)}, {'first' if counted else 'but one'} with {given}"
        else:
            got = f"0; the calls were to {_tally(call.label for call in made)}" if made else "no call at all"
        callers = _tally(call.agent for call in shown)
        agent = self.who.name if self.who else callers or "any agent"
        return Finding(len(counted) in self.bounds, self._expected, got, agent)

    def _takes(self, given: Json) -> bool:
        if self.input_matches is None:
            return True
        # Each value too, so that a pattern need not know how JSON escapes a quote or a newline.
        texts = (json.dumps(given, ensure_ascii=False), *map(str, leaves(given)))
        return any(map(self.input_matches.search, texts))


@dataclass(frozen=True)
class CostCheck:
    most_cents: int
    who: Who | None

    @property
    def label(self) -> str:
        return f"cost{f' of {self.who.name}' if self.who else ''}: at most {dollars(self.most_cents)}"

    def find(self, evidence: Evidence) -> Finding:
        costs = [t.cents for t in self.who.threads(evidence)] if self.who else [evidence.cents]
        known, agent = sum(filter(None, costs)), self.who.name if self.who else "all agents"
        expected = f"at most {dollars(self.most_cents)}"
        if None in costs and known <= self.most_cents:
            return Finding(None, expected, "no cost from the server", agent)
        return Finding(known <= self.most_cents, expected, dollars(known), agent)


@dataclass(frozen=True)
class SecondsCheck:
    most: float

    @property
    def label(self) -> str:
        return f"seconds: at most {self.most:g}"

    def find(self, evidence: Evidence) -> Finding:
        seconds = evidence.seconds
        return Finding(seconds <= self.most, f"at most {self.most:g} s", f"{seconds:.2f} s", "all agents")


@dataclass(frozen=True)
class JudgeCheck:
    criteria: str
    sees: str

    @property
    def label(self) -> str:
        return f"judge: {_shortened(self.criteria)}"


@dataclass(frozen=True)
class CommandCheck:
    written: str
    argv: Sequence[str]
    folder: Path

    @property
    def label(self) -> str:
        return f"command {self.written}"


Check = (
    AnswerCheck | FileCheck | ThreadCheck | ToolCheck | CostCheck | SecondsCheck | JudgeCheck | CommandCheck
)


def terms_of(check: Check) -> Json:
    """All that decides it. A label alone shortens long texts and leaves a schema out."""
    if isinstance(check, AnswerCheck | FileCheck):
        return [check.label, *check.tests.contains, *check.tests.lacks, check.tests.schema]
    return [check.criteria, check.sees] if isinstance(check, JudgeCheck) else check.label


def dollars(cents: int) -> str:
    return f"${cents / 100:,.2f}"


def excerpt(text: str, around: str = "") -> str:
    start = max(text.find(around) - _EXCERPT // 3, 0) if len(text) > _EXCERPT else 0
    return f'"{"…" if start else ""}{_shortened(text[start:])}"' if text.strip() else "no text"


def _shortened(text: str) -> str:
    # Masked before it is cut, or half of a token would get through.
    line = " ".join(mask_text(text[: _EXCERPT * 20]).split())
    return line if len(line) <= _EXCERPT else f"{line[: _EXCERPT - 1]}…"


def _composed(text: str) -> str:
    """An é is the same whether it was saved as one character or as two."""
    return unicodedata.normalize("NFC", text)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _tally(names: Iterable[str]) -> str:
    counts = Counter(names)
    named = [name if times == 1 else f"{name} ×{times}" for name, times in counts.most_common(_MOST_NAMED)]
    return ", ".join(named) + (f" and {len(counts) - len(named)} more" if len(counts) > len(named) else "")
