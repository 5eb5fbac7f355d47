"""Secrets that were typed into a file. The API accepts them, so they are warnings."""

import re
from collections.abc import Iterator
from pathlib import Path

from ant_cli.kinds import VAULT
from ant_cli.problems import Location, Problem, warning
from ant_cli.project.resources import Reference, Resource
from ant_cli.redaction import KNOWN_TOKEN, MAYBE_TOKEN, SECRET_KEY, mask_text
from ant_cli.validation.findings import field, pinpoint
from ant_cli.values import FieldPath, Json

_PLACEHOLDER = r"(?i)xxxx|your[-_]|<[^>]*>|\$\{|\{\{"
_CREDENTIAL = r"\S{8,}"
_URL = r"[\w+]+://(?!git@)\S+"

_REVOKE = "and revoke the secret if it was ever committed"
_USE_ENV = f"write `!env NAME` to take it from the environment, {_REVOKE}"
_USE_VAULT = f"remove it, since a credential is added to a vault through the API, {_REVOKE}"
_REMOVE = f"remove it, since the model can read this text and `!env` does not work here, {_REVOKE}"


def typed_secrets(resource: Resource) -> Iterator[Problem]:
    for path, text in _texts(resource.template, ()):
        if not _is_secret(text, path):
            continue
        location = resource.locate(path)
        prose = resource.kind.prose
        if resource.prompt_parts and path == ("system",):
            for part in resource.prompt_parts:
                yield from tokens_in_prose(part.text, part.start.file, part.start.line or 1)
        # Only the text below the frontmatter has a line and no column.
        elif location.line and not location.column and prose and path[0] == prose.field:
            yield from tokens_in_prose(text, location.file, location.line)
        else:
            remedy = _USE_VAULT if resource.kind is VAULT else _USE_ENV
            yield warning(f"{field(path)} seems to hold a secret", remedy, pinpoint(location))


def tokens_in_prose(text: str, file: Path, first_line: int = 1) -> Iterator[Problem]:
    """For text that is sent as it is written."""
    for start in _token_starts(text):
        line, column = first_line + text.count("\n", 0, start), start - text.rfind("\n", 0, start)
        yield warning("this text seems to hold a secret", _REMOVE, Location(file, line, column))


def _texts(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if type(value) is str:
        yield path, value
    elif isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(member, (*path, step))
    elif isinstance(value, Reference):
        yield from _texts(value.extra, path)


def _is_secret(text: str, path: FieldPath) -> bool:
    if _token_starts(text):
        return True
    # In a tool's schema, a key such as `password` names an input.
    if SECRET_KEY.search(str(path[-1])) and "input_schema" not in path:
        return bool(re.fullmatch(_CREDENTIAL, text)) and not re.search(_PLACEHOLDER, text)
    is_url = "://" in text and re.fullmatch(_URL, text)
    return bool(is_url) and mask_text(text) != text and not re.search(_PLACEHOLDER, text)


def _token_starts(text: str) -> list[int]:
    if not MAYBE_TOKEN.search(text):
        return []
    return [match.start() for match in KNOWN_TOKEN.finditer(text) if not re.search(_PLACEHOLDER, match[0])]
