"""Cues: `[emulate: …]` in a user's message or an agent's system prompt, which steers the turn."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import invalid
from ..resources.memories import memory_content, memory_path
from ..validators import Json

# One level of brackets may stand inside, so that a scripted answer can be JSON with a list in it.
_CUE = re.compile(r"\[emulate:((?:[^\[\]]|\[[^\[\]]*\])*+)\]")
_WORD = re.compile(r"(?s)(?:say|remember)=.*|[^\s,]+")
_FLAGS = (
    *("advisor-failure", "billing-error", "failure", "outcome-failed", "refusal"),
    *("retry", "slow", "solo", "terminate", "unsatisfied"),
)
_COUNT = "[0-9]{1,6}"
_VALUES = {
    "flaky=SHARE": r"(0|1|0?\.[0-9]{1,6}|1\.0)",
    "remember=/PATH TEXT": "/.*",
    "revisions=N": _COUNT,
    "say=TEXT": ".*",
    "seconds=N": rf"{_COUNT}(\.[0-9]{{1,6}})?",
    "seed=N": _COUNT,
    "steps=N": _COUNT,
    "threads=N": f"(?!0){_COUNT}",
    "unless=WORD": ".+",
}
_KNOWN = re.compile(
    "|".join((*_FLAGS, *(f"{form.partition('=')[0]}={value}" for form, value in _VALUES.items()))), re.DOTALL
)


@dataclass(frozen=True)
class Cues:
    flags: frozenset[str]
    threads: int | None
    steps: int | None
    revisions: int
    seconds: float
    say: str | None
    flaky: float
    seed: int | None
    memories: dict[str, str]
    """Content by path."""


def text_of(event: Json) -> str:
    """What a `user.message` or a `user.define_outcome` asks for."""
    if event["type"] == "user.define_outcome":
        return str(event["description"])
    return "\n".join(block["text"] for block in event["content"] if block["type"] == "text")


def without_cues(text: str) -> str:
    return _CUE.sub(" ", text)


def check_cues(text: str, path: str) -> None:
    """A misspelt cue would otherwise give an ordinary turn, and a test that passes for no reason."""
    if not all(map(_KNOWN.fullmatch, _words(text))):
        raise invalid(path, f"not a valid [emulate: …] cue; expected one of {', '.join((*_FLAGS, *_VALUES))}")
    for name, content in read_cues(text).memories.items():
        memory_path(name, f"{path}: the remember cue's path")
        memory_content(content, f"{path}: the remember cue's text")


def read_cues(*texts: str | None, system: str | None = None) -> Cues:
    """Where two give the same cue a value, the later one counts. `system` is what `unless` looks in."""
    words = [word for text in texts for word in _words(text or "", system or "") if _KNOWN.fullmatch(word)]
    pairs = [word.partition("=")[::2] for word in words]
    values = dict(pairs)
    notes = (value.partition(" ") for name, value in pairs if name == "remember")
    return Cues(
        flags=frozenset(words).intersection(_FLAGS),
        threads=int(values["threads"]) if "threads" in values else None,
        steps=int(values["steps"]) if "steps" in values else None,
        revisions=int(values.get("revisions", 0)),
        seconds=float(values.get("seconds", 0)),
        say=values.get("say"),
        flaky=float(values.get("flaky", 0)),
        seed=int(values["seed"]) if "seed" in values else None,
        memories={path: content or "A scripted memory." for path, _, content in notes},
    )


def _words(text: str, system: str = "") -> Iterator[str]:
    prose = without_cues(system).casefold()
    for cue in _CUE.findall(text):
        words = [word.strip() for word in _WORD.findall(cue)]
        remedies = (word.partition("=")[2] for word in words if word.startswith("unless="))
        if not any(remedy and remedy.casefold() in prose for remedy in remedies):
            yield from words
