"""YAML and JSON text to located values, with libyaml as the parser and the official tool's meanings."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from ant_cli.problems import Failure, Location, Problem, failure, warning
from ant_cli.project.yaml.located import LocatedList, LocatedMapping, Variable
from ant_cli.project.yaml.scalars import as_text, is_cut_by_comment, plain_value
from ant_cli.values import Json

MAX_DEPTH = 64
# Both are counted with aliases expanded, which is how the request would be sent.
MAX_VALUES = 200_000
MAX_CHARACTERS = 16_000_000

# libyaml refuses DEL, breaks lines at the other three and refuses JSON's escaped surrogate pairs, all of
# which the official tool reads as text. They pass through it as private-use characters.
_ODD_CHARACTERS = "\x7f\x85\u2028\u2029"
_STAND_INS = "\U0010fff0\U0010fff1\U0010fff2\U0010fff3"
_BACKSLASH = "\U0010fff4"
_HIDE = str.maketrans(_ODD_CHARACTERS, _STAND_INS)
_RESTORE = str.maketrans(_STAND_INS + _BACKSLASH, _ODD_CHARACTERS + "\\")
_ESCAPED_BACKSLASH_OR_PAIR = re.compile(r"\\\\|\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)")
_HIDDEN_PAIR = re.compile(f"{_BACKSLASH}u([0-9a-fA-F]{{4}}){_BACKSLASH}u([0-9a-fA-F]{{4}})")
_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_JSON_EXPONENT = re.compile(r"-?\d+[eE][-+]?\d+")

_CORE_TAG = "tag:yaml.org,2002:"

_NO_BREAK_SPACE = (
    "there is a no-break space here, as text pasted from a web page has; retype it as a plain one"
)

# Remedies for a syntax error, by what is on its line or the one above it.
_PASTED = {
    re.compile(r"^ *\xa0|[:-]\xa0", re.MULTILINE): _NO_BREAK_SPACE,
    re.compile(
        r"^```", re.MULTILINE
    ): "delete the ``` lines, which belong to the page that this was copied from",
    re.compile(r"^\s*//", re.MULTILINE): "a comment starts with #, not //",
}
_QUOTE_IT = "put quotes around a value that holds `: ` or ` #`, or starts with one of * & ! @ ` [ { %"
# By a phrase of libyaml's message; the first that matches wins.
_SYNTAX_REMEDIES = {
    "nesting depth": "flatten the values",
    "tab character": "indent with spaces, not tabs",
    "cannot start any token": "indent with spaces, not tabs, and quote a value that starts with @, ` or %",
    "mapping values are not allowed": "quote a value that holds `: `, or line this key up with its siblings",
    "quoted scalar": "close the quote; inside double quotes, write a backslash as \\\\",
    "flow sequence": "close the [ with a ], and put commas between the items",
    "flow mapping": "close the { with a }, and put commas between the items",
    "simple key": "write `key: value`, with a space after the colon",
    "block": "line this up with its siblings, or quote the whole value if it starts with a quote",
}


def read_yaml(text: str, file: Path, first_line: int = 1) -> tuple[Json, list[Problem]]:
    """The first document's value, and the problems that do not stop it being read.

    `first_line` is where `text` starts in `file`.
    """
    hidden = for_libyaml(text)
    reader = _Reader(hidden, file, first_line)
    try:
        return reader.first_document(), reader.problems
    except yaml.MarkedYAMLError as error:
        raise _syntax_failure(error, text, file, first_line) from None
    except yaml.reader.ReaderError as error:
        line = first_line + hidden.encode()[: error.position].count(b"\n")
        raise failure(
            f"the control character U+{error.character:04X} is not allowed in YAML",
            "delete it, or write it as an escape inside double quotes",
            Location(file, line),
        ) from None


def for_libyaml(text: str) -> str:
    """Each stand-in is one character for one, so positions hold for the text itself."""
    return _ESCAPED_BACKSLASH_OR_PAIR.sub(_hide_pair, text.translate(_HIDE))


def _hide_pair(match: re.Match[str]) -> str:
    return match[0].replace("\\", _BACKSLASH) if match[1] else match[0]


def scalar_text(event: yaml.ScalarEvent) -> str:
    text = event.value
    if event.style == '"':
        text = _HIDDEN_PAIR.sub(lambda pair: json.loads(f'"\\u{pair[1]}\\u{pair[2]}"'), text)
    # The official reader drops a plain value's tabs, and the spaces that end a `|-` block.
    elif event.style == "|":
        text = text.rstrip(" ")
    elif not event.style:
        text = text.replace("\t", "")
    return text.translate(_RESTORE)


@dataclass(frozen=True)
class _Anchored:
    value: Json
    values: int
    characters: int
    height: int


class _Reader:
    def __init__(self, text: str, file: Path, first_line: int) -> None:
        self.problems: list[Problem] = []
        self._events: Iterator[yaml.Event] = yaml.parse(text, yaml.CSafeLoader)
        self._lines = f"{text}\n".split("\n") if " #" in text else None
        self._file = file
        self._first_line = first_line
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._characters = 0
        self._deepest = 0

    def first_document(self) -> Json:
        nodes = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        root = next(nodes, None)
        value = None if root is None else self._node(root, depth=0)
        extra = next(nodes, None)
        if extra is not None and not (isinstance(extra, yaml.ScalarEvent) and extra.value == ""):
            message = "only the first YAML document in a file is read"
            self.problems.append(warning(message, "move this one to a file of its own", self._at(extra)))
        return value

    def _at(self, event: yaml.Event) -> Location:
        assert event.start_mark is not None
        return Location(self._file, self._first_line + event.start_mark.line, event.start_mark.column + 1)

    def _node(self, event: yaml.Event, depth: int) -> Json:
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        self._count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif getattr(event, "tag", None) == "!env":
            raise failure(
                "`!env` stands for text, not a list or mapping", "write `!env NAME`", self._at(event)
            )
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(event, depth)
        else:
            value = LocatedList((self._node(item, depth + 1), self._at(item)) for item in self._children())
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._values - values, self._characters - characters, self._deepest - depth
            )
        self._deepest = max(self._deepest, deepest)
        return value

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: yaml.Event, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise failure(f"values are nested more than {MAX_DEPTH} deep", "flatten them", self._at(event))
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise failure(
                f"with its aliases expanded, this file is over the limit of {MAX_VALUES:,} values"
                f" or {MAX_CHARACTERS:,} characters",
                "look for aliases that repeat other aliases, or make the file smaller",
                self._at(event),
            )

    def _alias(self, event: yaml.AliasEvent, depth: int) -> Json:
        anchored = self._anchors.get(event.anchor or "")
        if anchored is None:
            raise failure(
                "this alias does not name an anchor that is complete above it",
                "define the anchor first, or put quotes around a value that starts with *",
                self._at(event),
            )
        self._count(event, anchored.values, anchored.characters, depth + anchored.height)
        return anchored.value

    def _scalar(self, event: yaml.ScalarEvent) -> Json:
        text = scalar_text(event)
        if event.tag == "!env":
            return self._variable(text, event)
        if event.tag and not event.tag.startswith(_CORE_TAG):
            message = f"the tag {event.tag} has no meaning here, so the value after it is sent as written"
            self.problems.append(warning(message, "remove the tag, or quote the value", self._at(event)))
        if event.style:
            return text
        value = plain_value(text)
        if event.tag == f"{_CORE_TAG}str":
            return text and as_text(value)
        if isinstance(value, float) and not math.isfinite(value):
            raise failure("JSON has no infinity or NaN", "use a finite number, or quotes", self._at(event))
        if self._file.suffix.lower() == ".json" and _JSON_EXPONENT.fullmatch(text):
            message = "a number with an exponent and no dot is read as text, as the official tool reads it"
            self.problems.append(warning(message, "add a dot, as in 1.0e3", self._at(event)))
        return value

    def _variable(self, name: str, event: yaml.ScalarEvent) -> Variable:
        if not _VARIABLE_NAME.fullmatch(name):
            remedy = "write `!env NAME`, which stands for the whole value"
            raise failure("`!env` needs the name of one environment variable", remedy, self._at(event))
        return Variable(name, self._at(event))

    def _mapping(self, start: yaml.MappingStartEvent, depth: int) -> LocatedMapping:
        mapping = LocatedMapping()
        written: dict[str, Location] = {}
        for key_event in self._children():
            location = self._at(key_event)
            key = self._node(key_event, depth + 1)
            value_event = next(self._events)
            value = self._node(value_event, depth + 1)
            if isinstance(key, list | dict):
                remedy = "put quotes around a value that starts with {{, such as a template's placeholder"
                raise failure("a key must be text, not a list or mapping", remedy, location)
            if isinstance(key, Variable):
                raise failure("`!env` stands for a value, not a key", "write the key out", location)
            if _is_plain(key_event) and key == "<<":
                _merge(mapping, value, location)
                continue
            name = as_text(key)
            if name.startswith("\xa0") and _is_plain(key_event):
                raise failure("this line is not indented as it seems to be", _NO_BREAK_SPACE, location)
            # The official reader takes {b:1} as {b: 1}.
            if start.flow_style and _is_plain(key_event) and _is_absent(value_event) and ":" in name:
                name, _, rest = name.partition(":")
                value = plain_value(rest)
            if name in written:
                message = f"`{name}` is already set on line {written[name].line}"
                raise failure(message, "keep one of the two", location)
            written[name] = location
            mapping.put(name, value, location)
            self._check_comment(name, value_event)
        return mapping

    def _check_comment(self, key: str, event: yaml.Event) -> None:
        if not (self._lines and isinstance(event, yaml.ScalarEvent) and event.end_mark) or event.style:
            return
        line, column = event.end_mark.line, event.end_mark.column
        rest = self._lines[line][column : column + 16]
        if not event.tag and is_cut_by_comment(key, event.value, rest):
            message = "YAML reads ` #` as the start of a comment, so the rest of this line is dropped"
            remedy = "put quotes around the whole value; or, if this is a comment, put a space after the #"
            at = Location(self._file, self._first_line + line, column + 2)
            self.problems.append(warning(message, remedy, at))


def _is_plain(event: yaml.Event) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.style


def _is_absent(event: yaml.Event) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.style and not event.value


def _merge(mapping: LocatedMapping, merged: Json, location: Location) -> None:
    """As in the official reader, a merge overrides the keys written above it."""
    for source in reversed(merged if isinstance(merged, list) else [merged]):
        if not isinstance(source, LocatedMapping):
            raise failure("`<<` merges only mappings", "give it an alias of a mapping", location)
        for member in source.located():
            mapping.put(*member)


def _syntax_failure(error: yaml.MarkedYAMLError, text: str, file: Path, first_line: int) -> Failure:
    said = " ".join(filter(None, (error.problem, error.context)))
    # Something left open is noticed lines later, so point at where it began.
    left_open = any(phrase in said for phrase in ("flow ", "quoted scalar", "simple key"))
    mark = (error.context_mark if left_open else None) or error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    nearby = "\n".join(text.split("\n")[max(line - 1, 0) : line + 1])
    remedies = (
        *(remedy for pattern, remedy in _PASTED.items() if pattern.search(nearby)),
        *(remedy for phrase, remedy in _SYNTAX_REMEDIES.items() if phrase in said),
        _QUOTE_IT,
    )
    language = "JSON" if file.suffix.lower() == ".json" else "YAML"
    return failure(f"invalid {language}: {said}", remedies[0], Location(file, first_line + line, column + 1))
