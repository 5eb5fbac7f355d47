"""What a plan can say about one resource. Each case holds only what it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ant_cli.kinds import Kind
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Problem
from ant_cli.project.lockfile import Entry
from ant_cli.project.prompts import changed_parts
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.diff.compare import Edit
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Tracking:
    """A resource that its file, the lockfile and the server all have."""

    resource: Resource
    entry: Entry
    remote: Remote
    pins: Mapping[str, Pin]
    # The dependencies whose id or version is not the recorded one.
    repins: Sequence[str]
    # File keys by id.
    names: Mapping[str, str]
    drifted: bool
    force: bool


@dataclass(frozen=True)
class _OfResource:
    resource: Resource

    @property
    def key(self) -> str:
        return self.resource.key

    @property
    def kind(self) -> Kind:
        return self.resource.kind


@dataclass(frozen=True)
class Create(_OfResource):
    # Why a file that is tracked needs a new id, such as "archived on the server".
    because: str = ""
    blocked: Problem | None = None
    # How many live resources block it by having its name.
    namesakes: int = 0

    action = "create"

    @property
    def shared_text(self) -> list[str]:
        return list(self.resource.shared_text)


@dataclass(frozen=True)
class Update(_OfResource):
    remote: Remote
    # What is sent, for every kind but a skill.
    request: JsonObject = field(repr=False)
    edits: Sequence[Edit]
    # The dependencies whose new id or version it takes.
    repins: Sequence[str] = ()
    # Someone changed it on the server since the last apply.
    drifted: bool = False
    # Settings that the file leaves out and that no update can reset.
    stays: Sequence[Edit] = ()
    widenings: Sequence[str] = ()
    blocked: Problem | None = None
    # The commit that recorded what this undoes.
    rolls_back: str = ""
    action = "update"

    @property
    def shared_text(self) -> list[str]:
        """The keys of the shared files whose text changes the prompt."""
        edits = (edit for edit in self.edits if edit.steps == ("system",))
        return [key for edit in edits for key in changed_parts(self.resource.prompt_parts, edit.before)]

    @property
    def makes_version(self) -> bool:
        """Overwriting drift with what the server already has makes none, but an upload always does."""
        return bool(self.edits) or self.kind.is_upload


@dataclass(frozen=True)
class Remove:
    key: str
    entry: Entry
    blocked: Problem | None = None
    # Only the lock entry is left to remove.
    is_gone: bool = False
    destroys: str = ""
    # Why, where it is not that the file is gone.
    because: str = ""

    @property
    def kind(self) -> Kind:
        return self.entry.kind

    @property
    def action(self) -> str:
        return self.kind.removal


@dataclass(frozen=True)
class Claim:
    """Gives a key a resource that already exists. It changes the lockfile, and nothing on the server."""

    key: str
    entry: Entry
    remote: Remote
    because: str
    # The key that it had, if this is a move.
    old_key: str = ""
    # How it differs from the file, if that is why it is blocked.
    edits: Sequence[Edit] = ()
    blocked: Problem | None = None

    @property
    def kind(self) -> Kind:
        return self.entry.kind

    @property
    def action(self) -> str:
        return "move" if self.old_key else "adopt"


@dataclass(frozen=True)
class Unchanged(_OfResource):
    remote: Remote
    # If not, the file was edited in a way that changes nothing on the server.
    is_as_applied: bool
    warnings: Sequence[Problem] = ()
    stays: Sequence[Edit] = ()


Change = Create | Update | Remove | Claim
