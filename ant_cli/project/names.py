"""Finding the resource that a user means by a path, a tracked name or an id."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ant_cli.kinds import AGENT, ENVIRONMENT, Kind, kind_of_id
from ant_cli.problems import Failure, Location, closest, failure
from ant_cli.project.layout import SKILL_FILE, STATE_FOLDER, Layout, infer_from_path, is_url
from ant_cli.project.lockfile import Entry, refuse_disputes
from ant_cli.project.text_files import read_text
from ant_cli.values import value_at

_MOST_LISTED = 10


class Tracked:
    """The lockfile, read only when a name needs it."""

    def __init__(
        self,
        layout: Layout,
        entries: Callable[[], dict[str, Entry]],
        suffix: str,
        stand_ins: Callable[[], Mapping[str, str]],
    ) -> None:
        """`suffix` is what a target adds to names. `stand_ins` gives the keys to take for certain ids."""
        self._layout, self._suffix, self._stand_ins = layout, suffix, stand_ins
        self._entries = entries

    @property
    def entries(self) -> dict[str, Entry]:
        return self._entries()

    @property
    def keys_by_id(self) -> dict[str, str]:
        """Only to label ids, so a damaged lockfile is no obstacle."""
        with suppress(Failure):
            return {entry.id: key for key, entry in self.entries.items()}
        return {}

    def id_of(self, text: str, kind: Kind) -> str:
        """An id stands for itself, tracked or not."""
        text, entries = self.meant_by(text), self.entries
        return text if kind_of_id(text) is kind else entries[find_key(text, self._layout, entries, kind)].id

    def has(self, text: str, kind: Kind) -> bool:
        with suppress(Failure):
            return bool(self.id_of(text, kind))
        return False

    def meant_by(self, text: str) -> str:
        key = self._stand_ins().get(text) if kind_of_id(text) else None
        return str(self._layout.path_for(key)) if key else text

    def agent_aliases(self, name: str) -> Iterator[str]:
        """A thread's agent can also be named by its file, which gives its id and its name."""
        yield name
        with suppress(Failure):
            yield self.id_of(name, AGENT)
        if stored_name := self.name_on_server(name):
            yield stored_name

    def name_on_server(self, text: str) -> str | None:
        """That of the agent whose file `text` names. Its copies in drafts have it before their suffix."""
        path = self._layout.named(text)
        with suppress(Failure):
            path = self._layout.path_for(self.agent_key(text))
        declared = _declared_name(path, AGENT) if os.path.isfile(path) else None
        name = declared or short_name(self._layout.key_for(path), self._layout)
        return None if kind_of_id(text) else f"{name}{self._suffix}"

    def agent_key(self, text: str) -> str:
        """A file that was never applied can have run as a draft."""
        with suppress(Failure):
            return find_key(text, self._layout, self.entries, AGENT)
        # Outside a project, the search could be of a whole home folder.
        is_project = any(map(os.path.exists, (self._layout.lockfile, self._layout.root / STATE_FOLDER)))
        return find_key(text, self._layout, untracked_entries(self._layout) if is_project else {}, AGENT)


def untracked_entries(layout: Layout) -> dict[str, Entry]:
    """Every resource file, with its key for an id, so that it can be looked up by name like the tracked."""
    from ant_cli.project.discover import Files, untracked_keys

    files, entries = Files(layout), {}
    for key in untracked_keys(layout, ()):
        with suppress(Failure):
            entries[key] = Entry(files.kind_of(layout.path_for(key)), key)
    return entries


def find_key(text: str, layout: Layout, entries: Mapping[str, Entry], *kinds: Kind) -> str:
    """The tracked key that `text` names, among these kinds or all of them."""
    key = _key_named(text, layout, entries, kinds)
    refuse_disputes({key: entries[key]}, layout.lockfile)
    return key


def _key_named(text: str, layout: Layout, entries: Mapping[str, Entry], kinds: tuple[Kind, ...]) -> str:
    noun = " or ".join(kind.label for kind in kinds) or "resource"
    candidates = {key: entry for key, entry in entries.items() if not kinds or entry.kind in kinds}
    path, layout = layout.named(text), layout.tracking(entries)
    for key in (layout.key_for(path.parent if path.name == SKILL_FILE else path), text, f"./{text}"):
        if key in candidates:
            return key
        if key in entries:
            raise failure(f"{text} is {entries[key].kind.with_article}", f"name a tracked {noun}")

    matches = [key for key, entry in candidates.items() if text == entry.id] or [
        key
        for key, entry in candidates.items()
        if text == short_name(key, layout) or _declares(text, layout.path_for(key), entry.kind)
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise failure(f"{text} could be any of {len(matches)} files", f"name one: {join_names(matches)}")
    if os.path.isfile(path):
        raise failure(f"{text} has not been applied to this lockfile", "apply it first, with the same flags")
    near = closest(text, [*candidates, *(short_name(key, layout) for key in candidates)])
    known = (
        f"those tracked are {join_names(candidates)}" if candidates else "none is tracked; apply one first"
    )
    raise failure(f"no tracked {noun} is called {text}", f"did you mean {near}?" if near else known)


def tracked_id(text: str, layout: Layout, entries: Mapping[str, Entry]) -> str:
    """For a script to use as it is."""
    key = find_key(text, layout, entries)
    if not entries[key].id.isprintable():
        raise failure(f"the id of {key} is not an id", "restore the lockfile", Location(layout.lockfile))
    return entries[key].id


def environment_of(agent: str | None, entries: Mapping[str, Entry]) -> str:
    """The key of the environment that is nearest to that agent's file."""
    if len(choices := nearest_environments(agent, entries)) == 1:
        return choices[0]
    if choices:
        remedy = f"add --environment with one of {join_names(choices)}"
        raise failure(f"{len(choices)} environments could be meant", remedy)
    line = "`config: {type: cloud, networking: {type: limited}}`"
    remedy = f"write the line {line} in environments/sandbox.yaml and apply it, or add --environment ID"
    raise failure("a session needs an environment, and none is tracked", remedy)


def nearest_environments(agent: str | None, entries: Mapping[str, Entry]) -> list[str]:
    ranks = {key: _nearness(agent, key) for key, entry in entries.items() if entry.kind is ENVIRONMENT}
    best = max(ranks.values(), default=None)
    return [key for key, rank in ranks.items() if rank == best]


def _nearness(agent: str | None, environment: str) -> tuple[int, ...]:
    """One in a folder above the agent is meant for it, and one in another team's folder is not."""
    if agent is None:
        return ()
    ours, theirs = _team_folder(agent, AGENT), _team_folder(environment, ENVIRONMENT)
    shared = sum(ours[: depth + 1] == theirs[: depth + 1] for depth in range(min(len(ours), len(theirs))))
    is_beside = PurePosixPath(agent).parent == PurePosixPath(environment).parent
    is_above, is_below = shared == len(theirs), shared == len(ours)
    return is_beside, is_above or is_below, shared, is_above


def _team_folder(key: str, kind: Kind) -> tuple[str, ...]:
    """The steps to `teams/a`, for both `teams/a/agents/lead.md` and `teams/a/lead.md`."""
    steps = PurePosixPath(key).parent.parts
    return steps[:-1] if steps and steps[-1].lower() == kind.folder else steps


def short_name(key: str, layout: Layout) -> str:
    """The name that a file's path suggests: `lead` for both `lead.md` and `lead/agent.md`."""
    path = layout.path_for(key)
    if is_url(key) or not path.suffix:
        return path.name
    inferred = infer_from_path(path)
    return (inferred and inferred.default_name) or path.stem


def join_names(all_names: Iterable[str]) -> str:
    names = list(all_names)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _declares(name: str, path: Path, kind: Kind) -> bool:
    """Every file is asked, so for a plain name only one that seems to have it is parsed."""
    with suppress(Failure):
        text = read_text(path / SKILL_FILE if os.path.isdir(path) else path)
        plain = rf"{name}\b" if re.fullmatch(r"[\w-]*\w", name, re.ASCII) else ""
        # An anchor, a tag or a comment can come between the two.
        may_be = re.search(rf"{kind.name_field}\W+(?:[&*#!]|{plain})", text)
        return bool(may_be) and name == _declared_name(path, kind)
    return False


def _declared_name(path: Path, kind: Kind) -> object:
    # Parsing costs more than all the rest, and most names are found without it.
    from ant_cli.project.documents import read_document

    with suppress(Failure):
        if os.path.isdir(path):
            return value_at(read_document(path / SKILL_FILE).data, "name")
        return value_at(read_document(path).data, kind.name_field)
    return None
