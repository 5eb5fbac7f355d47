"""Where each entry of a mapping or list is in a file's text, and changing one without touching the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import yaml

from ant_cli.editing import emit
from ant_cli.project.yaml.reader import for_libyaml, scalar_text
from ant_cli.project.yaml.scalars import as_text, plain_value
from ant_cli.values import EnvValue, Json

_UP_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*")
_COLON = re.compile(r"\s*:?")

_COMMENT = re.compile(r"\s+#.*")
_COMMA = re.compile(r"[ \t]*,")
_COMMENT_LINES_ABOVE = re.compile(r"(?:^ *#.*\n)* *\Z", re.MULTILINE)
_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)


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


def parse(text: str) -> Node | None:
    """The first document of text that the reader has accepted."""
    events = yaml.parse(for_libyaml(text), yaml.CSafeLoader)
    root = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    return _Parser(text, events).node(root) if root else None


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def _match_end(pattern: re.Pattern[str], text: str, offset: int) -> int:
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
                dash = _match_end(_UP_TO_DASH, self._text, entries[-1].end if entries else start)
                entries.append(Entry(None, dash, dash + 1, self.node(child)))
        end = self._span(child)[1] if event.flow_style else entries[-1].end
        return Node(start, end, anchor, is_flow=bool(event.flow_style), entries=tuple(entries))

    def _member(self, key_event: yaml.Event) -> Entry:
        key, name = self.node(key_event), None
        if isinstance(key_event, yaml.ScalarEvent):
            name = scalar_text(key_event) if key.style else as_text(plain_value(scalar_text(key_event)))
        return Entry(name, key.start, _match_end(_COLON, self._text, key.end), self.node(next(self._events)))

    def _span(self, event: yaml.Event) -> tuple[int, int]:
        marks = (mark for mark in (event.start_mark, event.end_mark) if mark)
        start, end = (min(self._line_starts[mark.line] + mark.column, len(self._text)) for mark in marks)
        return start, end


@dataclass(frozen=True)
class Splicer:
    """Each method returns the whole of the new text."""

    text: str
    is_json: bool

    def replace(self, holder: Node, entry: Entry, value: Json) -> str:
        old = entry.value
        anchor = f"&{old.anchor} " if old.anchor else ""
        styled = emit.in_style(value, old.style) if type(value) is str else None
        if holder.is_flow:
            gap = " " if old.start == old.end == entry.indicated else ""
            return self._put(old.start, old.end, gap + anchor + (styled or self._flow(value, holder, entry)))

        if styled:
            written = f" {styled}"
        elif old.is_flow and old.entries:
            written = f" {emit.flow(value)}"
        else:
            written = emit.block([value])[1:] if entry.key is None else emit.block({"_": value})[2:]
        if "\n" in written and (self._would_swallow_comment(entry) or (anchor and entry.key is None)):
            written = f" {emit.flow(value)}"
        head, newline, rest = written.partition("\n")
        if not newline and old.start < old.end and "\n" not in self.text[entry.indicated : old.end]:
            return self._put(old.start, old.end, anchor + head.lstrip(" "))
        written = f" {anchor}".rstrip() + head + self._comment(entry) + newline + rest
        return self._put(entry.indicated, _line_end(self.text, entry.end), self._indented(written, entry))

    def insert(self, holder: Node, index: int, key: str | None, value: Json) -> str:
        """The holder has at least one entry, which shows how to lay out another."""
        if holder.is_flow:
            return self._insert_in_flow(holder, index, key, value)
        first = holder.entries[0]
        above = _COMMENT_LINES_ABOVE.search(self.text, 0, first.start)
        is_commented = above is not None and "#" in above[0]
        # A comment stays next to the first key, whether it is about that key or the whole file.
        index = max(index, is_commented and key is not None)
        neighbour = holder.entries[max(index - 1, 0)]
        written = emit.block([value] if key is None else {key: value})
        if self._would_swallow_comment(neighbour) or (key is None and neighbour.value.is_flow):
            written = f"{'-' if key is None else emit.flow(key) + ':'} {emit.flow(value)}"
        if index:
            end = _line_end(self.text, neighbour.end)
            return self._put(end, end, self._indented(f"\n{written}", first))
        margin = " " * self._column(first)
        if above and is_commented:
            return self._put(above.start(), above.start(), f"{margin}{self._indented(written, first)}\n")
        return self._put(first.start, first.start, f"{self._indented(written, first)}\n{margin}")

    def delete(self, holder: Node, entry: Entry) -> str:
        """The holder has another entry, so it stays a mapping or a list."""
        index = holder.entries.index(entry)
        previous, following = holder.entries[:index], holder.entries[index + 1 :]
        end = _line_end(self.text, entry.end)
        is_alone = self._starts_line(entry) and not (following and following[0].start < end)
        if holder.is_flow:
            # YAML allows the comma that deleting a last line leaves behind, and JSON does not.
            is_alone &= holder.end > end and (self._has_comma(entry) if following else not self.is_json)
        if is_alone:
            return self._put(_line_start(self.text, entry.start), end + 1, "")
        if following:
            return self._put(entry.start, following[0].start, "")
        return self._put(previous[-1].end, entry.end, "")

    def nest(self, holder: Node, entry: Entry, keys: Sequence[str]) -> str:
        """Moves a member's value, with its comments, under these keys in place of its own."""
        names = [emit.json_text(key) if self.is_json else key for key in keys]
        is_spread = not holder.is_flow or self._starts_line(entry)
        step = self._step() if holder.is_flow else "  "
        written = self.text[entry.indicated : entry.end]
        for depth, name in enumerate(reversed(names)):
            if depth and is_spread:
                written = re.sub(r"\n(?=.)", f"\n{step}", f"\n{self._margin(entry)}{written}")
                written = f" {{{written}\n{self._margin(entry)}}}" if holder.is_flow else written
            elif depth:
                written = f" {{{written}}}"
            written = f"{name}:{written}"
        return self._put(entry.start, entry.end, written)

    def _insert_in_flow(self, holder: Node, index: int, key: str | None, value: Json) -> str:
        neighbour = holder.entries[min(index, len(holder.entries) - 1)]
        label = "" if key is None else f"{self._flow(key, holder, neighbour)}: "
        written = label + self._flow(value, holder, neighbour)
        gap = f"\n{self._margin(neighbour)}" if self._starts_line(neighbour) else " "
        if index < len(holder.entries):
            return self._put(neighbour.start, neighbour.start, f"{written},{gap}")
        end = _line_end(self.text, neighbour.end)
        if gap == " " or holder.end <= end:
            return self._put(neighbour.end, neighbour.end, f",{gap}{written}")
        # Whatever ends the last entry's line, such as a comment, stays on that line.
        rest = self.text[neighbour.end : end]
        written = f"{rest}{gap}{written}," if self._has_comma(neighbour) else f",{rest}{gap}{written}"
        return self._put(neighbour.end, end, written)

    def _flow(self, value: Json, holder: Node, beside: Entry) -> str:
        if not self.is_json or isinstance(value, EnvValue):
            return emit.flow(value)
        is_spread = self._starts_line(beside) and "\n" in self.text[holder.start : holder.end]
        written = emit.json_text(value, self._step() if is_spread else None)
        return written.replace("\n", f"\n{self._margin(beside)}")

    def _comment(self, entry: Entry) -> str:
        """The comment on the line where the entry starts, or else the one where it ends."""
        first_line_end = _line_end(self.text, entry.indicated)
        if entry.value.style in ("|", ">") or entry.value.start > first_line_end:
            match = _COMMENT.search(self.text, entry.indicated, first_line_end)
            return match[0] if match else ""
        return self.text[entry.end : _line_end(self.text, entry.end)].rstrip()

    def _would_swallow_comment(self, entry: Entry) -> bool:
        """A block of text that ended here would take in a comment that is indented below it."""
        below = re.compile(rf"\s*\n {{{self._column(entry) + 1},}}#")
        return bool(below.match(self.text, _line_end(self.text, entry.end)))

    def _has_comma(self, entry: Entry) -> bool:
        return _match_end(_COMMA, self.text, entry.end) > entry.end

    def _column(self, entry: Entry) -> int:
        return entry.start - _line_start(self.text, entry.start)

    def _margin(self, entry: Entry) -> str:
        return re.sub(r"\S", " ", self.text[_line_start(self.text, entry.start) : entry.start])

    def _starts_line(self, entry: Entry) -> bool:
        return not self.text[_line_start(self.text, entry.start) : entry.start].strip()

    def _step(self) -> str:
        first = _INDENT.search(self.text)
        return first[0] if first else "  "

    def _indented(self, written: str, like: Entry) -> str:
        return re.sub(r"\n(?=.)", "\n" + " " * self._column(like), written)

    def _put(self, start: int, end: int, written: str) -> str:
        return self.text[:start] + written + self.text[end:]
