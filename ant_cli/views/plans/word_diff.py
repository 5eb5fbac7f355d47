"""What changed in a text, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from rich.text import Text

from ant_cli.redaction import mask_text
from ant_cli.views.text import printable

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3000-\u9fff]|[^\W\u3000-\u9fff]+|\s+|.")
_CONTEXT_CHARACTERS = 40
# Matching is quadratic at worst. A longer run of changes is shown as removed and added whole.
_MOST_PIECES = 2000
# The brackets stay in a terminal too: not everyone tells red from green, and copied text loses its colour.
_MARKS = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}


class Piece(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def diff_pieces(before: str, after: str) -> Iterator[Piece]:
    """The pieces that were not added spell `before`, and those that were not removed spell `after`."""
    for same, old, new in _runs(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        if same:
            yield Piece("same", old)
        else:
            yield from _word_pieces(old, new)


def word_diff(before: str, after: str, *, whole: bool) -> list[Text]:
    """The lines that changed, with a little context; or with `whole`, every line."""
    lines: list[list[Piece]] = [[]]
    for change, text in diff_pieces(*(mask_text(side).replace("\r\n", "\n") for side in (before, after))):
        *ended, rest = text.split("\n")
        for part in ended:
            # A line break that is the whole of a change would otherwise be invisible.
            lines[-1].append(Piece(change, part if change == "same" or text.strip() else f"{part}\n"))
            lines.append([])
        lines[-1].append(Piece(change, rest))
    lines = [[piece for piece in line if piece.text] for line in lines]
    shown = lines if whole else [line for line in lines if any(piece.change != "same" for piece in line)]
    return [_render(line, whole) for line in shown]


def _word_pieces(before: str, after: str) -> Iterator[Piece]:
    removed = added = ""
    runs = list(_runs(_WORD.findall(before), _WORD.findall(after)))
    for number, (same, old, new) in enumerate(runs):
        # A space that two phrases happen to share should not cut them into single words.
        if same and not (old == " " and 0 < number < len(runs) - 1):
            yield from (Piece("removed", removed), Piece("added", added), Piece("same", old))
            removed = added = ""
        else:
            removed, added = removed + old, added + new
    yield from (Piece("removed", removed), Piece("added", added))


def _runs(before: list[str], after: list[str]) -> Iterator[tuple[bool, str, str]]:
    start = _shared_length(before, after)
    end = _shared_length(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    head, tail = "".join(before[:start]), "".join(before[len(before) - end :])
    if head:
        yield True, head, head
    if max(len(old), len(new)) > _MOST_PIECES:
        yield False, "".join(old), "".join(new)
    else:
        for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes():
            yield tag == "equal", "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
    if tail:
        yield True, tail, tail


def _shared_length(left: list[str], right: list[str]) -> int:
    different = (index for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(different, min(len(left), len(right)))


def _render(line: list[Piece], whole: bool) -> Text:
    rendered = Text()
    for number, (change, text) in enumerate(line):
        if change == "same":
            rendered.append(
                printable(text if whole else _context(text, number == 0, number == len(line) - 1))
            )
        else:
            opening, closing, colour = _MARKS[change]
            rendered.append(f"{opening}{printable(text)}{closing}", colour)
    return rendered


def _context(text: str, first: bool, last: bool) -> str:
    if len(text) <= _CONTEXT_CHARACTERS * (1 if first or last else 2) + 10:
        return text
    head, tail = text[:_CONTEXT_CHARACTERS], text[-_CONTEXT_CHARACTERS:]
    head, tail = head.rpartition(" ")[0] or head, tail.partition(" ")[2] or tail
    return f"{'' if first else head + ' '}…{'' if last else ' ' + tail}"
