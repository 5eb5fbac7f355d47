"""Putting text from a file into a message, without giving away a secret."""

import re
from collections.abc import Iterable

from ant_cli.problems import closest
from ant_cli.redaction import MASK, mask_text
from ant_cli.values import EnvValue, FieldPath, format_path

_NAME_LIKE = re.compile(r"[\w .:/*+-]{0,64}")
# No word is this long, or has digits among its letters for this long.
_RANDOM_LOOKING = re.compile(r"[A-Za-z\d]{24}|(?=[A-Za-z]{0,7}\d)(?=\d{0,7}[A-Za-z])[A-Za-z\d]{8}")


def quoted(text: str) -> str:
    """Only for values that name something, such as a model or a tool. Free text is never quoted."""
    return f"`!env {text.name}`" if isinstance(text, EnvValue) else f"`{_shown(text)}`"


def field(path: FieldPath) -> str:
    return f"`{format_path(tuple(step if isinstance(step, int) else _shown(step) for step in path))}`"


def _shown(text: str) -> str:
    harmless = _NAME_LIKE.fullmatch(text) and not _RANDOM_LOOKING.search(text) and mask_text(text) == text
    return text if harmless else MASK


def in_words(phrases: Iterable[str], conjunction: str) -> str:
    *others, last = phrases
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` may be a misspelling of, whatever the case of either."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    near = closest(word.lower(), by_lower_case)
    return None if near is None else by_lower_case[near]


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    near = nearest(word, candidates)
    return None if near is None else f"did you mean {quoted(near)}?"


def one_of(choices: Iterable[str]) -> str:
    return in_words((f"`{choice}`" for choice in choices), "or")
