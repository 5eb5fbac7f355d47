"""A draft: the working tree, stored as marked copies of only what differs from what is deployed."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ant_cli.kinds import AGENT, ENVIRONMENT, MEMORY_STORE, SKILL
from ant_cli.kinds.remote import DRAFT_MARK, DRAFT_NAME, Remote, draft_suffix
from ant_cli.kinds.types import Unset
from ant_cli.problems import Failure, Problem, failure, notice, warning
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Resource
from ant_cli.project.yaml.located import LocatedMapping
from ant_cli.reconcile.changes import Unchanged, Update
from ant_cli.reconcile.content.fields import fixed_setting_problem
from ant_cli.reconcile.diff.compare import compare, update_body
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.plan.planner import Plan, make_plan, plan_removal
from ant_cli.reconcile.records import edited_keys, entry_for, has_drifted, name_of, recorded_pin
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import JsonObject, as_list, as_object, parse_time, with_value

# A vault's secrets and a store's memories cannot be copied, and a copy of a deployment would run.
COPIED_KINDS = (SKILL, ENVIRONMENT, AGENT)
_LONGEST_DEFAULT_NAME = 40
_MOST_METADATA = 16


@dataclass(frozen=True)
class StoredDraft:
    name: str
    copies: Sequence[Remote]

    @property
    def updated_at(self) -> str:
        times = (copy.body.get("updated_at") or copy.body.get("created_at") for copy in self.copies)
        return str(max(times, key=lambda time: parse_time(time) or 0))


def stored_drafts(remotes: Iterable[Remote]) -> list[StoredDraft]:
    copies: dict[str, list[Remote]] = {}
    for remote in remotes:
        if remote.draft:
            copies.setdefault(remote.draft, []).append(remote)
    return [StoredDraft(name, copies[name]) for name in sorted(copies)]


def checked_name(name: str) -> str:
    if not re.fullmatch(DRAFT_NAME, name):
        remedy = (
            "use up to 64 letters, digits, `-`, `_` and `.`, starting with a letter or a digit, as in pr-42"
        )
        raise failure(f"`{name}` cannot be a draft's name" if name else "the draft's name is blank", remedy)
    return name


def default_name(*parts: str, project: str) -> str:
    """The digest keeps it apart from another project's, and from those whose words are cut to the same."""
    name = "-".join(re.findall(r"[A-Za-z0-9][A-Za-z0-9_.]*", "-".join(parts)))
    return f"{name[: _LONGEST_DEFAULT_NAME - 7]}-{body_hash([*parts, project])[:6]}".lstrip("-")


def drifted_keys(entries: Mapping[str, Entry], remotes: Mapping[str, Remote]) -> set[str]:
    """What the server has changed, archived or lost since it was applied."""
    live = {key: remote for key, remote in remotes.items() if remote.is_live}
    return {key for key, entry in entries.items() if key not in live or has_drifted(entry, live[key])}


def keys_to_copy(project: Project, entries: Mapping[str, Entry], drifted: Iterable[str]) -> list[str]:
    """What was edited on either side, and whatever lists that. Dependencies come first, so one pass does."""
    edited = {*edited_keys(project.resources, entries), *drifted}
    for key, resource in project.resources.items():
        if not edited.isdisjoint(resource.dependencies):
            edited.add(key)
    return [key for key, r in project.resources.items() if key in edited and r.kind in COPIED_KINDS]


def as_draft(project: Project, entries: Mapping[str, Entry], name: str, drifted: Iterable[str]) -> Project:
    """The copies alone. What they share with the deployed team is pinned in them by id and version."""
    keys = keys_to_copy(project, entries, drifted)
    deployed = {key: recorded_pin(entry) for key, entry in entries.items() if key not in keys}
    problems: list[Problem] = []
    copies = {key: _marked(project.resources[key].pinned_to(deployed), name, problems) for key in keys}
    if problems:
        raise Failure(*problems)
    return replace(project, resources=copies)


def _marked(resource: Resource, name: str, problems: list[Problem]) -> Resource:
    copy = resource.with_suffix(draft_suffix(name), resource.locate((resource.kind.name_field,)), problems)
    if "metadata" not in resource.kind.settings.members:
        return copy
    metadata = {**as_object(resource.template.get("metadata")), DRAFT_MARK: name}
    if len(metadata) > _MOST_METADATA:
        message = f"`metadata` has no room for a draft's mark, since the API allows {_MOST_METADATA} keys"
        problems.append(Problem(message, "remove a key", resource.locate(("metadata",))))
    body = copy.template.copy()
    if isinstance(body, LocatedMapping):
        body.put("metadata", metadata, resource.locate(("metadata",)))
    return replace(copy, template=body)


def with_kept_settings(draft: Project, deployed: Mapping[str, Remote]) -> Project:
    """An apply would leave these as they are on the server, so each copy takes them from there."""
    copies = {key: _keeping(copy, deployed.get(key)) for key, copy in draft.resources.items()}
    return replace(draft, resources=copies)


def _keeping(copy: Resource, deployed: Remote | None) -> Resource:
    if deployed is None or not deployed.is_live:
        return copy
    kind, body = copy.kind, copy.template
    wanted = full_settings(kind, body, deployed.id)
    edits = compare(kind, wanted, full_settings(kind, deployed.body, deployed.id), {})
    for edit in (edit for edit in edits if edit.unset is Unset.KEPT):
        body = update_body(body, with_value(wanted, edit.path, edit.before), [edit])
    return replace(copy, template=body)


def plan_copies(draft: Project, known: RemoteState) -> tuple[Plan, dict[str, Remote]]:
    """Also, by key, the copies that give way to new ones, having a setting that no update can take back."""
    plan = make_plan(draft, known, prune=False, force=True)
    decisions = (*plan.changes, *plan.unchanged)
    outgrown = {it.key: it.remote for it in decisions if isinstance(it, Update | Unchanged) and it.stays}
    if outgrown:
        entries = {key: entry for key, entry in known.entries.items() if key not in outgrown}
        plan = make_plan(draft, replace(known, entries=entries), prune=False, force=True)
    return plan, outgrown


def plan_discard(layout: Layout, copies: Iterable[Remote], others: Sequence[Remote]) -> Plan:
    """`others` may use a copy. The keys are saved in the index, so they hold no name: one can be secret."""
    remotes = {f"the copy {copy.id}": copy for copy in copies}
    entries = {key: entry_for(copy, "", None) for key, copy in remotes.items()}
    plan = plan_removal(layout, RemoteState(entries, remotes, referrers=others), "", force=False)
    # A prune's block points at the lockfile, which has no part in this.
    changes = [replace(c, blocked=c.blocked and replace(c.blocked, location=None)) for c in plan.changes]
    return replace(plan, changes=changes)


def matched_copies(draft: Project, known: RemoteState, spare: Iterable[Remote]) -> RemoteState:
    """Gives each file that has no copy yet a spare one of its name. `known` has those of the rest."""
    entries, remotes = dict(known.entries), dict(known.remotes)
    unused = {remote.id: remote for remote in sorted(spare, key=lambda r: str(r.body.get("created_at")))}
    for key, resource in draft.resources.items():
        fitting = (r for r in unused.values() if name_of(r) == name_of(resource) and can_hold(r, resource))
        if key not in entries and (remote := next(fitting, None)):
            entries[key], remotes[key] = entry_for(remote, "", None), unused.pop(remote.id)
    return replace(known, entries=entries, remotes=remotes)


def can_hold(copy: Remote, resource: Resource) -> bool:
    """Whether an update can make the copy equal the file."""
    if copy.kind is not resource.kind or not copy.is_live:
        return False
    wanted = full_settings(resource.kind, resource.template, copy.id)
    return fixed_setting_problem(resource, wanted, copy.body) is None


def unapplied(project: Project, entries: Mapping[str, Entry]) -> Iterator[Problem]:
    """A deployment can be tried without being applied, but its vaults and stores cannot."""
    for resource in project.resources.values():
        for reference in resource.references:
            kind = project.resources[reference.key].kind
            if kind not in COPIED_KINDS and reference.key not in entries:
                message = (
                    f"{reference.key} has not been applied, and a draft never copies {kind.with_article}"
                )
                yield Problem(
                    message, f"apply that file alone, with --only {reference.key}", reference.location
                )


def as_session(
    deployment: Resource, body: JsonObject, granted: Container[str], keys_by_id: Mapping[str, str]
) -> tuple[JsonObject, list[Problem]]:
    """The fields of a plain session that runs as this deployment would, with only the `granted` vaults and
    writable memory stores: what is being tried has not earned the deployment's."""
    notes, mounts, events = [], [], []
    for index, vault_id in enumerate(as_list(body.get("vault_ids"))):
        if vault_id not in granted:
            vault = keys_by_id.get(vault_id, vault_id)
            said, remedy = f"a draft runs without the vault {vault}", f"to attach it, add --vault {vault}"
            notes.append(notice(said, remedy, deployment.locate(("vault_ids", index))))
    for index, mount in enumerate(as_list(body.get("resources"))):
        is_writable = mount.get("type") == MEMORY_STORE.name and mount.get("access") != "read_only"
        mounts.append(mount | {"access": "read_only"} if is_writable else mount)
        if is_writable and mount.get("memory_store_id") not in granted:
            remedy = "to let it write, add --memory NAME:rw"
            notes.append(
                notice("a draft mounts this read-only", remedy, deployment.locate(("resources", index)))
            )
    for index, event in enumerate(as_list(body.get("initial_events"))):
        if event.get("type") == "system.message":
            message = "a plain session cannot start with a `system.message`, so the draft runs without it"
            notes.append(warning(message, location=deployment.locate(("initial_events", index))))
        else:
            events.append(event)
    same = {name: body.get(name) for name in ("budget", "async_tools")}
    return same | {"resources": mounts, "initial_events": events}, notes
