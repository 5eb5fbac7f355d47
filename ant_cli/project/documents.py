"""One file to its fields and its prose."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ant_cli.problems import Location, Problem, failure, warning
from ant_cli.project.text_files import conflict_line, line_at, read_text, refuse_merge_conflict
from ant_cli.project.yaml.located import LocatedMapping
from ant_cli.project.yaml.reader import read_yaml
from ant_cli.values import Json

MARKDOWN_SUFFIXES = (".md", ".markdown")
DATA_SUFFIXES = (".yml", ".yaml", ".json")
# A vault takes no others, as a guard against putting a secret in its file.
VAULT_ANNOTATIONS = ("$schema", "$comment")
_RESOLVE = "keep one side, and delete the markers"

# Unicode white space as Go trims it. Python's own set adds U+001C to U+001F, which would change hashes.
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
_OPENING_FENCE = re.compile(r"[ \t\n]*---[^\S\n]*$", re.MULTILINE)
_FENCE = re.compile(r"^---[^\S\n]*$", re.MULTILINE)
# An indented `---` may be part of a block of text, so it closes the frontmatter only if nothing else does.
_INDENTED_FENCE = re.compile(r"^[^\S\n]*---[^\S\n]*$", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    path: Path
    data: Json
    prose: str = ""
    prose_line: int = 1
    # Markdown with no frontmatter at all, which an empty block is not.
    prose_only: bool = False
    problems: Sequence[Problem] = ()


@dataclass(frozen=True)
class Regions:
    fields: slice
    # Where the text below the frontmatter starts.
    below: int


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in MARKDOWN_SUFFIXES


def is_data(path: Path) -> bool:
    return path.suffix.lower() in DATA_SUFFIXES


def is_annotation(key: str) -> bool:
    """A top-level key such as `$schema` or `$comment` is for editors and readers, and is never sent."""
    return key.startswith("$")


def without_annotations(fields: LocatedMapping) -> LocatedMapping:
    return LocatedMapping(member for member in fields.located() if not is_annotation(member[0]))


Parse = Callable[[str, Path], Document]


def read_document(path: Path) -> Document:
    return parse_document(read_text(path), path)


def parse_document(text: str, path: Path) -> Document:
    if (found := regions(text, path)) is None:
        return Document(path, LocatedMapping(), text.strip(WHITESPACE), prose_only=True)
    fields, first_line = text[found.fields], line_at(text, found.fields.start)
    refuse_merge_conflict(fields, path, _RESOLVE, first_line)
    data, problems = read_yaml(fields, path, first_line)
    prose = text[found.below :].lstrip(WHITESPACE)
    return Document(
        path,
        LocatedMapping() if data is None else data,
        prose.rstrip(WHITESPACE),
        line_at(text, len(text) - len(prose)),
        problems=problems,
    )


def has_frontmatter(text: str) -> bool:
    return bool(_OPENING_FENCE.match(text))


def regions(text: str, path: Path) -> Regions | None:
    """None for Markdown without frontmatter."""
    if not is_markdown(path):
        return Regions(slice(0, len(text)), len(text))
    if not (opening := _OPENING_FENCE.match(text)):
        return None
    start = opening.end() + 1
    if not (closing := _FENCE.search(text, start) or _INDENTED_FENCE.search(text, start)):
        location = Location(path, line_at(text, opening.end()))
        raise failure("the frontmatter is never closed", "end it with a line that holds only `---`", location)
    return Regions(slice(start, closing.start()), closing.end())


def unmerged_text(text: str, start: Location) -> Iterator[Problem]:
    """A prompt may show conflict markers as an example, so only git can make them an error."""
    if not (line := conflict_line(text)):
        return
    from ant_cli.project.git import git

    at = Location(start.file, (start.line or 1) + line - 1)
    if git(start.file.parent, "ls-files", "--unmerged", "--", f":(literal){start.file.name}"):
        yield Problem("the file has an unresolved merge conflict", _RESOLVE, at)
    elif not sum(before.lstrip().startswith("```") for before in text.split("\n")[:line]) % 2:
        remedy = f"{_RESOLVE}; if they are an example, put them in a code block"
        yield warning("this text has the markers of a merge conflict", remedy, at)
