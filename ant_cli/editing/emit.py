"""Values to YAML and JSON text that both our reader and the official tool's read back as they were."""

import io
import json
import re
import sys
import textwrap

import yaml

from ant_cli.kinds import Kind
from ant_cli.project.documents import WHITESPACE
from ant_cli.project.resources import leaves
from ant_cli.project.yaml.scalars import plain_value
from ant_cli.values import EnvValue, Json

_WIDEST_FLOW = 60
_FOLD_WIDTH = 100
# The official tool ends the frontmatter at an indented `---` too.
_FENCE_LINE = re.compile(r"^\s*---\s*$", re.MULTILINE)
_STRING_OR_BARE_EXPONENT = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\d.])(\d+)(?=e)')
_REFUSED_BY_YAML = re.compile(r"[\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def check_simple_key(self) -> bool:
        """The usual limits would write an empty or long key as `? key`, which no person does."""
        return True

    def choose_scalar_style(self) -> str:
        assert isinstance(self.event, yaml.ScalarEvent)
        style: str = super().choose_scalar_style()
        if self.event.tag == "!env":
            return ""
        return '"' if style == "'" else style


def _represent_text(dumper: _Dumper, text: Json) -> yaml.Node:
    if isinstance(text, EnvValue):
        return dumper.represent_scalar("!env", text.name)
    if "\n" in text:
        return dumper.represent_scalar(dumper.DEFAULT_SCALAR_TAG, text, "|" if _fits_a_block(text) else '"')
    is_plain = text.isprintable() and plain_value(text) == text
    return dumper.represent_scalar(dumper.DEFAULT_SCALAR_TAG, text, None if is_plain else '"')


def _represent_mapping(dumper: _Dumper, mapping: Json) -> yaml.Node:
    return dumper.represent_mapping(dumper.DEFAULT_MAPPING_TAG, mapping, _is_brief(mapping))


def _represent_list(dumper: _Dumper, items: Json) -> yaml.Node:
    return dumper.represent_sequence(dumper.DEFAULT_SEQUENCE_TAG, items, _is_brief(items))


for _type, _representer in ((str, _represent_text), (dict, _represent_mapping), (list, _represent_list)):
    _Dumper.add_representer(_type, _representer)
    # For the reader's subclasses, which carry a location or a variable's name.
    _Dumper.add_multi_representer(_type, _representer)


def block(collection: Json) -> str:
    """A mapping or list with one entry a line, and no final line break."""
    return _dumped(collection, flow_style=False)


def flow(value: Json) -> str:
    """Any value on one line, safe inside brackets."""
    return _dumped([value], flow_style=True)[1:-1]


def json_text(value: Json, indent: str | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    # Without a dot, 1e-05 would be read as text.
    text = _STRING_OR_BARE_EXPONENT.sub(lambda match: f"{match[1]}.0" if match[1] else match[0], text)
    return _REFUSED_BY_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def in_style(text: str, style: str) -> str | None:
    """The text quoted, or as a block, the way its author wrote the value it replaces, if it can be."""
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    if style == '"' and "\n" not in text and text.isprintable():
        return json_text(text)
    if style not in ("|", ">") or not _fits_a_block(text):
        return None
    content, chomping = text.removesuffix("\n"), "" if text.endswith("\n") else "-"
    if style == ">" and content.split(" ") == content.split():
        lines = textwrap.wrap(content, _FOLD_WIDTH, break_long_words=False, break_on_hyphens=False)
        return f">{chomping}\n" + textwrap.indent("\n".join(lines), "  ")
    return f"|{chomping}\n" + textwrap.indent(content, "  ")


def _dumped(collection: Json, *, flow_style: bool) -> str:
    node = _Dumper(io.StringIO(), sort_keys=False).represent_data(collection)
    assert isinstance(node, yaml.CollectionNode)
    node.flow_style = flow_style
    return yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize).removesuffix("\n")


def _fits_a_block(text: str) -> bool:
    lines = text.removesuffix("\n").split("\n")
    return (
        bool(lines[0][:1].strip() and lines[-1])
        and all(line.isprintable() and not line.endswith(" ") for line in lines)
        and not _FENCE_LINE.search(text)
    )


def _is_brief(collection: Json) -> bool:
    """People write `{type: self}` and `[./a.md, ./b.md]` on one line."""
    members = list(collection.values()) if isinstance(collection, dict) else collection
    if isinstance(collection, dict) and collection.keys() - {"type"}:
        return False
    words = [str(member) for member in members if not isinstance(member, dict | list)]
    return len(words) == len(members) and len(", ".join(words)) <= _WIDEST_FLOW and "\n" not in "".join(words)


def as_prose(kind: Kind, value: Json) -> str | None:
    """The text that would be read as exactly this value of the kind's prose field."""
    texts = (leaf for leaf in leaves(value) if type(leaf) is str and leaf and _survives(leaf))
    return next((text for text in texts if kind.prose and kind.prose.wrap(text) == value), None)


def _survives(text: str) -> bool:
    return text == text.strip(WHITESPACE) and not {"\r", "\0"} & set(text)
