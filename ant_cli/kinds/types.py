"""The vocabulary in which a kind of resource is described."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from ant_cli.values import EnvValue, Json, JsonObject, as_list, as_object, value_at, with_value

MANAGED_AGENTS_BETA = "managed-agents-2026-04-01"

# The first of these that an element of a list has tells it from the others.
_NAMING_KEYS = ("id", "skill_id", "memory_store_id", "file_id", "mcp_server_name", "name", "url", "type")
_PATH = re.compile(r"/|\.(md|markdown|ya?ml|json)\s*$", re.IGNORECASE)


def looks_like_path(value: Json) -> bool:
    """No id has a slash or a file's suffix."""
    return isinstance(value, str) and not isinstance(value, EnvValue) and bool(_PATH.search(value))


class Unset(Enum):
    """What it means for a file to leave a setting out, where a fixed default does not say it."""

    KEPT = auto()  # The server picks a value on create, and no update can ask for that value again.
    LATEST = auto()  # The server pins the newest version each time the setting is sent.
    SECRET = auto()  # The server never returns it, so there is nothing to compare.


@dataclass(frozen=True)
class Setting:
    """One setting as the server stores it. A key that no Setting or file names belongs to the server."""

    # What a create stores if the file leaves it out. Beside Unset.KEPT, only what it usually stores.
    default: Json = None
    unset: Unset | None = None
    # Beside Unset.KEPT, the values that the server is known to pick when the default varies.
    usual: tuple[Json, ...] = ()
    # An object's members: `members` always, plus the entry of `variants` that its `type` selects.
    members: Mapping[str, "Setting"] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, "Setting"]] = field(default_factory=dict)
    # The member that a bare string stands for: `model: x` is `model: {id: x}`.
    shorthand: str | None = None
    # A list's elements.
    item: "Setting | None" = None
    # Stored as sent, so every key and every empty value counts.
    verbatim: bool = False
    # Whatever else the server does to the value, such as defaults that depend on a sibling.
    normalize: Callable[[Json], Json] | None = None

    def members_of(self, value: JsonObject) -> Mapping[str, "Setting"]:
        return {**self.members, **self.variants.get(str(value.get("type")), {})}

    def member(self, name: str, holder: JsonObject) -> "Setting":
        return VERBATIM if self.verbatim else self.members_of(holder).get(name, PLAIN)

    @property
    def element(self) -> "Setting":
        return VERBATIM if self.verbatim else self.item or PLAIN


PLAIN = Setting()
VERBATIM = Setting(verbatim=True)
METADATA = Setting(default={}, verbatim=True)
STRINGS = Setting(default=[], item=PLAIN)


def element_name(element: Json) -> str:
    if isinstance(element, dict):
        return next((str(element[key]) for key in _NAMING_KEYS if element.get(key)), "")
    return "" if isinstance(element, list) else str(element)


def plain(*names: str) -> dict[str, Setting]:
    return dict.fromkeys(names, PLAIN)


@dataclass(frozen=True)
class ReferenceForm:
    """How a reference is sent: the bare id, or an object with a `type` and the id under `id_key`."""

    type: str | None = None
    id_key: str | None = None
    versioned: bool = False


@dataclass(frozen=True)
class Site:
    """A place in a file where paths and ids stand for other resources."""

    path: tuple[str, ...]
    target: str
    form: ReferenceForm
    many: bool

    def holder(self, body: Json) -> Json:
        """The mapping in which the last step of `path` is a key."""
        return as_object(value_at(body, *self.path[:-1]))

    def entries(self, body: Json) -> list[Json]:
        value = value_at(body, *self.path)
        return as_list(value) if self.many or value is None else [value]

    def with_entries(self, body: JsonObject, entries: list[Json]) -> Json:
        return with_value(body, self.path, entries if self.many else entries[0]) if entries else body

    def target_id(self, entry: Json) -> str | None:
        """The id in an entry as the API has it. An advisor, `self` or one of Anthropic's skills has none."""
        if self.form.id_key is not None:
            entry = entry.get(self.form.id_key) if as_object(entry).get("type") == self.form.type else None
        return entry if isinstance(entry, str) else None

    def path_key(self, entry: JsonObject) -> str:
        """Where a mapping has its path: in `path`, or in place of the id."""
        key, is_ours = self.form.id_key, entry.get("type", self.form.type) == self.form.type
        return key if key and is_ours and "path" not in entry and looks_like_path(entry.get(key)) else "path"

    def is_floating(self, entry: Json) -> bool:
        return self.form.versioned and as_object(entry).get("version") in (None, "latest")


@dataclass(frozen=True)
class Prose:
    """Where the text below the frontmatter goes."""

    field: str
    wrap: Callable[[str], Json] = str


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    id_prefix: str
    beta: str | None
    settings: Setting
    name_field: str = "name"
    longest_name: int = 255
    prose: Prose | None = None
    # Whether a file can be of this kind by its name alone, as `agent-triage.md` is.
    named_by_stem: bool = True
    # Lists in which a string is the path of a file to splice in.
    includes: tuple[str, ...] = ()
    sites: tuple[Site, ...] = ()
    # It is sent as files, and each write makes a version. Any other kind is sent as JSON fields.
    is_upload: bool = False
    # The response field that holds the version. Without one, `updated_at` shows outside edits.
    version_field: str | None = None
    # Settings that no update can change.
    fixed: tuple[tuple[str, ...], ...] = ()
    # Left out of `remote_hash`, beside the id and timestamps. A step into a list visits each element.
    unhashed: tuple[tuple[str, ...], ...] = ()
    removal: str = "archive"
    # What is always lost by that, for a plan to say.
    removal_destroys: str = ""

    def targets(self, body: JsonObject) -> Iterator[tuple[Site, str, Json]]:
        """The site, id and version of each reference in a request or a response."""
        for site in self.sites:
            for entry in site.entries(body):
                if found := site.target_id(entry):
                    yield site, found, as_object(entry).get("version")

    def map_entries(self, body: JsonObject, change: Callable[[Site, Json], Json]) -> JsonObject:
        for site in self.sites:
            body = site.with_entries(body, [change(site, entry) for entry in site.entries(body)])
        return body

    @property
    def folder(self) -> str:
        return f"{self.name}s"

    @property
    def route(self) -> str:
        return f"/v1/{self.folder}"

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    @property
    def with_article(self) -> str:
        return f"{'an' if self.name[0] in 'aeiou' else 'a'} {self.label}"
