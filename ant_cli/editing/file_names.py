"""File names for resources. A name from the server is only ever a hint."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from ant_cli.kinds import Kind
from ant_cli.project.discover import TOOLING_FOLDERS

_LONGEST = 48
# Names that mean something else to Windows, to a search of the project, or to coding agents.
_RESERVED = re.compile(
    "|".join(("con|prn|aux|nul|com[0-9]|lpt[0-9]", "readme|skill|agents|claude", *TOOLING_FOLDERS))
)


def stems(name: str, kind: Kind) -> Iterator[str]:
    """The best stem for a resource, then ever more that differ from it."""
    # Accents go, since file systems disagree on how to store them. Scripts that have no Latin form stay.
    letters = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name.casefold()))
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters).lower())
    stem = "-".join(words)[:_LONGEST].rstrip("-") or "unnamed"
    if _RESERVED.fullmatch(stem):
        stem = f"{stem}-{kind.name}"
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))
