"""Making a file's text hold other values, by the smallest splices.

Each round reads the text with the project's own reader and patches the first difference. So a text is only
ever returned once it reads back as wanted, and editing an anchor settles its aliases before they are reached.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from ant_cli.editing import emit
from ant_cli.editing.splices import Entry, Node, Splicer, parse
from ant_cli.kinds.types import element_name
from ant_cli.problems import Failure, Location, failure
from ant_cli.project.documents import Document, is_markdown, parse_document, regions
from ant_cli.project.text_files import line_at
from ant_cli.values import EnvValue, FieldPath, Json, as_list, format_path

_BY_HAND = "make this change by hand, then run the command again"


def same(left: Json, right: Json) -> bool:
    """Equality as written: `true` is not 1, and a variable is its name."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, EnvValue) or isinstance(right, EnvValue):
        return getattr(left, "name", None) == getattr(right, "name", None)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def new_text(path: Path, fields: Json, prose: str) -> str:
    return rewrite("---\n---\n" if is_markdown(path) else "", path, fields, prose)


def rewrite(text: str, path: Path, fields: Json, prose: str | None = None) -> str:
    """`text` has LF line endings. With no `prose`, the text below the frontmatter stays."""
    document = parse_document(text, path)
    prose = document.prose if prose is None else prose
    if prose != document.prose:
        text = _with_prose(text, document, prose)
    # Each value takes a few splices at most, so more rounds than this are going in a circle.
    for _ in range(3 * _size([document.data, fields])):
        document = _reread(text, path)
        if same(document.data, fields) and document.prose == prose:
            return text
        before, text = text, _patched(text, document, fields)
        if text == before:
            if text.endswith("\n"):
                break
            # A block of text that ends the file takes its last line break from the file's.
            text += "\n"
    raise failure("this file cannot be edited so that it reads back as it should", _BY_HAND, Location(path))


def nest(text: str, path: Path, member: Sequence[str], keys: Sequence[str]) -> str:
    """Moves the value of `member` under `keys`. One that an alias or a merge supplies stays where it is."""
    found = regions(text, path)
    if found is None or len(steps := _descend(parse(text[found.fields]), member)) < len(member):
        return text
    nested = Splicer(text[found.fields], _is_json(path)).nest(*steps[-1], keys)
    text = text[: found.fields.start] + nested + text[found.fields.stop :]
    _reread(text, path)
    return text


def rename_key(text: str, path: Path, member: Sequence[str], new: str) -> str:
    """In place, so that the value keeps its comments and its turn. `text` is a whole YAML file."""
    if new == member[-1]:
        return text
    if len(steps := _descend(parse(text), member)) < len(member):
        message = f"`{member[len(steps)]}` is shared through an alias or a merge"
        raise failure(message, _BY_HAND, Location(path))
    holder, entry = steps[-1]
    written = f"{emit.flow(new)}:" if holder.is_flow else emit.block({new: 0}).removesuffix(" 0")
    return text[: entry.start] + written + text[entry.indicated :]


def _descend(node: Node | None, keys: Sequence[str]) -> list[tuple[Node, Entry]]:
    """Each key's holder and entry, for as far as the keys are written out."""
    entry = next((entry for entry in node.entries if entry.key == keys[0]), None) if node and keys else None
    return [(node, entry), *_descend(entry.value, keys[1:])] if node and entry else []


def _reread(text: str, path: Path) -> Document:
    try:
        text.encode()
        return parse_document(text, path)
    except UnicodeEncodeError:
        raise failure(
            "the new text is not valid Unicode", "correct it on the server", Location(path)
        ) from None
    except Failure as error:
        message = f"the edit would break this file ({error.problems[0].message})"
        raise failure(message, _BY_HAND, error.problems[0].location) from None


def _size(value: Json) -> int:
    members = value.values() if isinstance(value, dict) else as_list(value)
    return 1 + sum(map(_size, members))


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _with_prose(text: str, document: Document, prose: str) -> str:
    found = regions(text, document.path)
    if found is None:
        # Prose that starts with `---` would be taken for frontmatter.
        return f"---\n---\n\n{prose}\n" if prose.startswith("---") else text.replace(document.prose, prose, 1)
    if not (prose and document.prose):
        return text[: found.below] + (f"\n\n{prose}\n" if prose else "\n")
    return text[: found.below] + text[found.below :].replace(document.prose, prose, 1)


def _patched(text: str, document: Document, fields: Json) -> str:
    found = regions(text, document.path)
    if found is None:
        return f"---\n---\n\n{text}"
    source = text[found.fields]
    root, is_json = parse(source), _is_json(document.path)
    if root and root.entries and fields and isinstance(fields, dict) == isinstance(document.data, dict):
        patcher = _Patcher(Splicer(source, is_json), document.path, line_at(text, found.fields.start))
        source = patcher.collection(root, document.data, fields, ())
    else:
        written = emit.json_text(fields, "  ") if is_json else emit.block(fields)
        if root and root.start < root.end:
            source = source[: root.start] + written + (source[root.end :] or "\n")
        else:
            source += ("\n" if source[-1:] not in ("", "\n") else "") + f"{written}\n"
    return text[: found.fields.start] + source + text[found.fields.stop :]


@dataclass(frozen=True)
class _Patcher:
    splicer: Splicer
    file: Path
    first_line: int

    def collection(self, node: Node, old: Json, new: Json, path: FieldPath) -> str:
        return (self._mapping if isinstance(old, dict) else self._list)(node, old, new, path)

    def _entry(self, holder: Node, entry: Entry, old: Json, new: Json, path: FieldPath) -> str:
        if entry.value.is_alias:
            raise self._shared(entry, path, "alias")
        if entry.value.entries and new and isinstance(new, dict if isinstance(old, dict) else list):
            return self.collection(entry.value, old, new, path)
        return self.splicer.replace(holder, entry, new)

    def _mapping(self, node: Node, old: Json, new: Json, path: FieldPath) -> str:
        written = {entry.key: entry for entry in node.entries}
        for key, entry in written.items():
            if key in old and key in new and not same(old[key], new[key]):
                if "<<" in written and written["<<"].start > entry.start and self._is_merged(old, key, entry):
                    raise self._shared(written["<<"], (*path, str(key)), "merge")
                return self._entry(node, entry, old[key], new[key], (*path, str(key)))
        # Adding comes before deleting, so that the mapping is never left empty.
        index = 0
        for key, value in new.items():
            if key not in old:
                return self.splicer.insert(node, index, key, value)
            if key in written:
                index = node.entries.index(written[key]) + 1
        for key in old:
            if key in written and key not in new and len(node.entries) > 1:
                return self.splicer.delete(node, written[key])
            if "<<" in written and not (key in new and same(old[key], new[key])):
                raise self._shared(written["<<"], (*path, key), "merge")
        return self.splicer.text

    def _list(self, node: Node, old: Json, new: Json, path: FieldPath) -> str:
        matcher = SequenceMatcher(None, [_name(item) for item in old], [_name(item) for item in new], False)
        for action, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            if action == "insert":
                return self.splicer.insert(node, old_from, None, new[new_from])
            if action == "delete":
                return self.splicer.delete(node, node.entries[old_from])
            for index, wanted in zip(range(old_from, old_to), new[new_from:new_to], strict=False):
                if not same(old[index], wanted):
                    return self._entry(node, node.entries[index], old[index], wanted, (*path, index))
        return self.splicer.text

    def _is_merged(self, mapping: Json, key: str | None, entry: Entry) -> bool:
        return bool(mapping.at[key].line != self._line(entry))

    def _line(self, entry: Entry) -> int:
        return self.first_line + self.splicer.text.count("\n", 0, entry.start)

    def _shared(self, entry: Entry, path: FieldPath, means: str) -> Failure:
        return failure(
            f"`{format_path(path)}` is shared through this {means}, but only one of its uses would change",
            f"write the value out in place of the {means}, then run the command again",
            Location(self.file, self._line(entry)),
        )


def _name(item: Json) -> str:
    """As in `same`, a variable is its name, whether or not it has been bound."""
    if not isinstance(item, dict):
        return element_name(_unbound(item))
    members = {key: _unbound(value) for key, value in item.items()}
    return str(members["path"]) if "path" in members else element_name(members)


def _unbound(value: Json) -> Json:
    return EnvValue(value.name, None) if isinstance(value, EnvValue) else value
