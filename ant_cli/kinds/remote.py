"""A resource as the server has it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ant_cli.kinds.types import Kind
from ant_cli.values import JsonObject, as_object, value_at

# The key of a copy's metadata that holds its draft's name.
DRAFT_MARK = "ant_draft"
# The key of a session's metadata that says that an eval started it.
EVAL_MARK = "ant_eval"
DRAFT_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_DRAFT_SUFFIX = re.compile(rf" \(draft ({DRAFT_NAME})\)\Z")


def draft_suffix(draft: str) -> str:
    return f" (draft {draft})"


def without_draft_suffix(name: str) -> str:
    return _DRAFT_SUFFIX.sub("", name)


def trial_of(session: JsonObject) -> Literal["eval", "draft"] | None:
    """What a session was trying out. None is real use."""
    metadata = as_object(session.get("metadata"))
    # The sessions that evals started before there was a mark are still on the server, and have this title.
    if EVAL_MARK in metadata or (
        "ant_start" in metadata and str(session.get("title")).startswith("Eval of ")
    ):
        return "eval"
    return "draft" if _DRAFT_SUFFIX.search(str(value_at(session, "agent", "name"))) else None


@dataclass(frozen=True)
class Remote:
    kind: Kind
    body: JsonObject = field(repr=False)
    # A skill's files, if they were asked for and the server gave them.
    files: Mapping[str, bytes] | None = None
    # It is older than what the lockfile recorded, however often it was read.
    is_behind: bool = False

    @property
    def id(self) -> str:
        return str(self.body["id"])

    @property
    def name(self) -> str:
        return str(self.body.get(self.kind.name_field) or "")

    @property
    def version(self) -> str:
        return str(self.body.get(self.kind.version_field) or "") if self.kind.version_field else ""

    @property
    def stamp(self) -> str:
        """What changes with every write."""
        return str(self.body.get(self.kind.version_field or "updated_at") or "")

    @property
    def is_live(self) -> bool:
        return not self.body.get("archived_at")

    @property
    def draft(self) -> str | None:
        """The draft that this is a copy in. Both marks are needed, since a clone in the Console keeps one."""
        match = _DRAFT_SUFFIX.search(self.name)
        if match and "metadata" in self.kind.settings.members:
            return match[1] if value_at(self.body, "metadata", DRAFT_MARK) == match[1] else None
        return match[1] if match else None
