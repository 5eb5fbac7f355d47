"""Which values can be the text below the frontmatter."""

from ant_cli.kinds import Kind
from ant_cli.project.documents import WHITESPACE
from ant_cli.project.resources import leaves
from ant_cli.values import Json


def as_prose(kind: Kind, value: Json) -> str | None:
    """The text that would be read as exactly this value of the kind's prose field."""
    texts = (leaf for leaf in leaves(value) if type(leaf) is str and leaf and _survives(leaf))
    return next((text for text in texts if kind.prose and kind.prose.wrap(text) == value), None)


def _survives(text: str) -> bool:
    return text == text.strip(WHITESPACE) and not {"\r", "\0"} & set(text)
