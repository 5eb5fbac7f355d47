"""Shared prompt text: `system: [paths]` stands for those files, and then the agent's own text."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from ant_cli.problems import Location, Problem, collecting, failure
from ant_cli.project.discover import expand, is_glob
from ant_cli.project.documents import MARKDOWN_SUFFIXES, WHITESPACE, Document, has_frontmatter, unmerged_text
from ant_cli.project.layout import Layout
from ant_cli.project.text_files import line_at, read_text
from ant_cli.project.yaml.located import LocatedList, LocatedMapping
from ant_cli.values import Json, describe_type

FIELD = "system"

_BETWEEN = "\n\n"
# No other file is taken, so that a slip cannot send one such as .env to the server.
_SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt")
_PATH = rf"[^\s,]+(?:{'|'.join(map(re.escape, _SUFFIXES))})"
_ONLY_PATHS = re.compile(rf"{_PATH}(?:[\s,]+{_PATH})*", re.IGNORECASE)
_LONGEST_PATHS = 1_000
_MAX_PART_BYTES = 2**20
_OWN_TEXT = "the agent's own text goes below the frontmatter"


@dataclass(frozen=True)
class Part:
    text: str
    start: Location
    # Of the shared file. The agent's own text has none.
    key: str = ""


def is_prompt_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def assemble_prompt(
    body: LocatedMapping,
    document: Document,
    layout: Layout,
    problems: list[Problem],
    respell: Callable[[str, Path], str] = lambda written, file: written,
) -> tuple[Part, ...]:
    """Puts the whole prompt in place of a list of paths, and returns its parts."""
    written = body.get(FIELD)
    if not isinstance(written, LocatedList):
        if written != document.prose and names_paths(written, document.path):
            message = f"`{FIELD}` is a path, and those words would be sent as the whole prompt"
            remedy = f"for the file's text, write a list: `{FIELD}: [{str(written).strip()}]`"
            problems.append(Problem(message, remedy, body.at[FIELD]))
        return ()
    shared: dict[str, Part] = {}
    for entry, at in written.located():
        with collecting(problems):
            part = _read_part(respell(entry, document.path), document.path.parent, layout, at)
            if shared.setdefault(part.key, part) is not part:
                raise failure(f"{entry} is listed twice", "remove one", at)
            problems.extend(unmerged_text(part.text, part.start))
    own = [Part(document.prose, Location(document.path, document.prose_line))] if document.prose else []
    if parts := (*shared.values(), *own):
        body[FIELD] = _BETWEEN.join(part.text for part in parts)
    else:
        del body[FIELD]
    return parts


def names_paths(written: Json, file: Path) -> bool:
    text = written.strip() if type(written) is str and len(written) <= _LONGEST_PATHS else ""
    return bool(_ONLY_PATHS.fullmatch(text)) or ("/" in text and os.path.isfile(file.parent / text))


def _read_part(entry: Json, base: Path, layout: Layout, at: Location) -> Part:
    if type(entry) is not str:
        found = "`!env`" if isinstance(entry, str) else describe_type(entry)
        raise failure(f"a list in `{FIELD}` holds paths, not {found}", f"write a path; {_OWN_TEXT}", at)
    if not is_prompt_file(Path(name := entry.strip())):
        remedy = f"name a file that ends in {', '.join(_SUFFIXES)}; {_OWN_TEXT}"
        raise failure(f"a list in `{FIELD}` holds the paths of shared text, and this is not one", remedy, at)
    if is_glob(base, name):
        raise failure(f"{name} is a glob", "list the files one by one, since their order matters", at)
    [path] = expand(base, name, at)
    if not os.path.isfile(path):
        raise failure(f"{name} is not a file", "name a file of text", at)
    whole = read_text(path, _MAX_PART_BYTES)
    if not (text := whole.strip(WHITESPACE)):
        raise failure(f"{name} is empty", "write its text, or take it out of the list", at)
    if has_frontmatter(text):
        message = f"{name} starts with frontmatter, but shared text is only text, and does not nest"
        raise failure(message, "put the text in a file of its own, and list each file here", at)
    return Part(text, Location(path, line_at(whole, whole.index(text))), layout.key_for(path))


def own_text(parts: Sequence[Part], prompt: Json) -> str | None:
    """What follows the shared parts in that prompt, or None if it does not start with them."""
    shared = "".join(part.text + _BETWEEN for part in parts if part.key)
    text = f"{prompt or ''}".replace("\r\n", "\n").strip(WHITESPACE) + _BETWEEN
    return text.removeprefix(shared).strip(WHITESPACE) if text.startswith(shared) else None


def with_own_text(parts: Sequence[Part], text: str) -> str:
    return _BETWEEN.join(filter(None, [*(part.text for part in parts if part.key), text]))


def changed_parts(parts: Sequence[Part], before: Json) -> list[str]:
    """The keys of the shared files that make the prompt differ from that one."""
    paragraphs = [(text, part.key) for part in parts for text in part.text.split(_BETWEEN)]
    matcher = SequenceMatcher(None, f"{before or ''}".split(_BETWEEN), [text for text, _ in paragraphs])
    changed = (
        key
        for tag, _, _, start, end in matcher.get_opcodes()
        if tag != "equal"
        # A paragraph that is gone may have ended one part, or begun the next.
        for _, key in (paragraphs[start:end] or paragraphs[max(start - 1, 0) : end + 1])
    )
    return list(filter(None, dict.fromkeys(changed)))
