"""What a session is to be, in plain values: ids and amounts, with no names or flags left to look up."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ant_cli.problems import Location, failure
from ant_cli.values import JsonObject, as_list

MAX_RUBRIC_CHARACTERS = 262_144
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}", re.IGNORECASE)
# With both digits and letters, so that a date or a word is still a branch.
_SHORT_COMMIT = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,39}", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    text: str
    # With a rubric it is an outcome: the agent revises its work until a grader finds the rubric met.
    rubric: str | None = None
    max_iterations: int | None = None

    @property
    def event(self) -> JsonObject:
        if self.rubric is None:
            return {"type": "user.message", "content": [{"type": "text", "text": self.text}]}
        limit = {"max_iterations": self.max_iterations} if self.max_iterations else {}
        rubric = {"type": "text", "content": self.rubric}
        return {"type": "user.define_outcome", "description": self.text, "rubric": rubric, **limit}


@dataclass(frozen=True)
class Memory:
    store_id: str
    read_only: bool = False

    @property
    def resource(self) -> JsonObject:
        access = "read_only" if self.read_only else "read_write"
        return {"type": "memory_store", "memory_store_id": self.store_id, "access": access}


def refuse_short_hash(ref: str, location: Location | None = None) -> None:
    if _SHORT_COMMIT.fullmatch(ref):
        remedy = f"`git rev-parse {ref}` prints it; for a branch, write refs/heads/{ref}"
        raise failure(f"{ref} looks like a short hash, and the API takes only a whole one", remedy, location)


@dataclass(frozen=True)
class Repository:
    url: str
    # A branch, or a commit's whole hash.
    ref: str = ""
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        refuse_short_hash(self.ref)

    @property
    def resource(self) -> JsonObject:
        is_commit, branch = _COMMIT.fullmatch(self.ref), self.ref.removeprefix("refs/heads/")
        checkout = {"type": "commit", "sha": self.ref} if is_commit else {"type": "branch", "name": branch}
        return {
            "type": "github_repository",
            "url": self.url.rstrip("/").removesuffix(".git"),
            **({"checkout": checkout} if self.ref else {}),
            **({"authorization_token": self.token} if self.token else {}),
        }


@dataclass
class Uploads:
    """Requests that share one of these upload each file once."""

    # By path, the file's id and when it was sent.
    sent: dict[Path, tuple[str, float]] = field(default_factory=dict)
    locks: dict[Path, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))


@dataclass(frozen=True, kw_only=True)
class SessionRequest:
    agent_id: str
    # None is the latest.
    agent_version: int | str | None = None
    environment_id: str
    message: Message | None = None
    vault_ids: Sequence[str] = ()
    memory: Sequence[Memory] = ()
    # A path is uploaded, and text is the id of a file that has been.
    files: Sequence[Path | str] = ()
    uploads: Uploads = field(default_factory=Uploads)
    repositories: Sequence[Repository] = ()
    budget_cents: int | None = None
    title: str | None = None
    # Overrides. An empty `system` removes the agent's prompt.
    model: str | None = None
    system: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    # Fields of a create, as the API takes them, for whatever is not given above.
    defaults: JsonObject = field(default_factory=dict)
    # What `find_tagged` finds the session by. It must be unique, and is made up if it is not given.
    tag: str | None = None


def budget_of(cents: int) -> JsonObject:
    return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}


def with_defaults(body: JsonObject, defaults: JsonObject) -> JsonObject:
    """Vaults and mounts add up. Where both mount one memory store, the body says how."""
    mounts = [*as_list(defaults.get("resources")), *as_list(body.get("resources"))]
    by_store: dict[object, JsonObject] = {}
    for index, mount in enumerate(mounts):
        store = mount.get("memory_store_id", index)
        by_store[store] = by_store.get(store, {}) | mount
    vaults = dict.fromkeys([*as_list(defaults.get("vault_ids")), *as_list(body.get("vault_ids"))])
    given = {name: value for name, value in body.items() if value}
    merged = defaults | given | {"resources": list(by_store.values()), "vault_ids": list(vaults)}
    return {name: value for name, value in merged.items() if value}
