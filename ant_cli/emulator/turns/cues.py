"""Cues: `[emulate: …]` in a user's message, which steers the turn."""

import re
from dataclasses import dataclass

from ..errors import invalid
from ..shapes import Json

_CUE = re.compile(r"\[emulate:([^\[\]]*)\]")
_FLAGS = ("advisor-failure", "failure", "refusal", "retry", "slow", "terminate")
_COUNT = re.compile(r"(threads(?!=0)|steps)=([0-9]{1,6})")


@dataclass(frozen=True)
class Cues:
    flags: frozenset[str]
    threads: int | None
    steps: int | None


def text_of(event: Json) -> str:
    """What a `user.message` or a `user.define_outcome` asks for."""
    if event["type"] == "user.define_outcome":
        return str(event["description"])
    return "\n".join(block["text"] for block in event["content"] if block["type"] == "text")


def check_cues(text: str, path: str) -> None:
    """A misspelt cue would otherwise give an ordinary turn, and a test that passes for no reason."""
    if not all(word in _FLAGS or _COUNT.fullmatch(word) for word in _words(text)):
        known = ", ".join((*_FLAGS, "steps=N", "threads=N"))
        raise invalid(path, f"not a valid [emulate: …] cue; expected one of {known}")


def read_cues(*texts: str) -> Cues:
    words = [word for text in texts for word in _words(text)]
    counts = {match[1]: int(match[2]) for word in words if (match := _COUNT.fullmatch(word))}
    return Cues(frozenset(words).intersection(_FLAGS), counts.get("threads"), counts.get("steps"))


def _words(text: str) -> list[str]:
    return [word for cue in _CUE.findall(text) for word in cue.replace(",", " ").split()]
