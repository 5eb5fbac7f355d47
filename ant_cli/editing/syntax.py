"""Where each part of a file is in its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import yaml

from ant_cli.project.documents import FENCE, INDENTED_FENCE, is_markdown
from ant_cli.project.yaml.reader import for_libyaml, scalar_text
from ant_cli.project.yaml.scalars import as_text, plain_value

_UP_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*")
_COLON = re.compile(r"\s*:?")


@dataclass(frozen=True)
class Node:
    """A value, from its anchor or tag to its last character."""

    start: int
    end: int
    anchor: str = ""
    # A scalar's quote or block indicator.
    style: str = ""
    is_alias: bool = False
    is_flow: bool = False
    entries: tuple["Entry", ...] = ()


@dataclass(frozen=True)
class Entry:
    """A member of a mapping, from its key; or an element of a list, from its dash if it has one."""

    key: str | None
    start: int
    # Just past the colon or the dash.
    indicated: int
    value: Node

    @property
    def end(self) -> int:
        return max(self.indicated, self.value.end)


@dataclass(frozen=True)
class Regions:
    fields: slice
    # Where the text below the frontmatter starts.
    below: int


def regions(text: str, path: Path) -> Regions | None:
    """None for Markdown without frontmatter."""
    if not is_markdown(path):
        return Regions(slice(0, len(text)), len(text))
    if not FENCE.detect(text.lstrip(" \t\n")):
        return None
    start = line_end(text, text.index("---")) + 1
    patterns = (fence.FM_BOUNDARY for fence in (FENCE, INDENTED_FENCE))
    closing = next(match for pattern in patterns if pattern and (match := pattern.search(text, start)))
    return Regions(slice(start, closing.start()), closing.end())


def parse(text: str) -> Node | None:
    """The first document of text that the reader has accepted."""
    events = yaml.parse(for_libyaml(text), yaml.CSafeLoader)
    root = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    return _Parser(text, events).node(root) if root else None


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def match_end(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


class _Parser:
    def __init__(self, text: str, events: Iterator[yaml.Event]) -> None:
        self._text, self._events = text, events
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def node(self, event: yaml.Event) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        (start, end), anchor = self._span(event), event.anchor or ""
        if isinstance(event, yaml.ScalarEvent):
            # A block of text is reported with the blank lines that follow it.
            return Node(start, start + len(self._text[start:end].rstrip(" \n")), anchor, event.style or "")
        if not isinstance(event, yaml.CollectionStartEvent):
            return Node(start, end, is_alias=True)

        entries: list[Entry] = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            if isinstance(event, yaml.MappingStartEvent):
                entries.append(self._member(child))
            elif event.flow_style:
                item = self.node(child)
                entries.append(Entry(None, item.start, item.start, item))
            else:
                dash = match_end(_UP_TO_DASH, self._text, entries[-1].end if entries else start)
                entries.append(Entry(None, dash, dash + 1, self.node(child)))
        end = self._span(child)[1] if event.flow_style else entries[-1].end
        return Node(start, end, anchor, is_flow=bool(event.flow_style), entries=tuple(entries))

    def _member(self, key_event: yaml.Event) -> Entry:
        key, name = self.node(key_event), None
        if isinstance(key_event, yaml.ScalarEvent):
            name = scalar_text(key_event) if key.style else as_text(plain_value(scalar_text(key_event)))
        return Entry(name, key.start, match_end(_COLON, self._text, key.end), self.node(next(self._events)))

    def _span(self, event: yaml.Event) -> tuple[int, int]:
        marks = (mark for mark in (event.start_mark, event.end_mark) if mark)
        start, end = (min(self._line_starts[mark.line] + mark.column, len(self._text)) for mark in marks)
        return start, end
