"""The content of a skill: its files."""

from collections.abc import Iterator, Mapping

from ant_cli.kinds.remote import Remote
from ant_cli.project.hashing import skill_hash
from ant_cli.project.resources import Bundle, Pin, Resource
from ant_cli.reconcile.changes import Tracking, Unchanged, Update
from ant_cli.reconcile.content.fields import fixed_setting_problem
from ant_cli.reconcile.diff.compare import Edit, Element


def hashes(resource: Resource, pins: Mapping[str, Pin]) -> Iterator[str]:
    yield resource.hash(pins)


def fingerprint(resource: Resource, pins: Mapping[str, Pin], own_id: str = "") -> str:
    return skill_hash("", "", bundle_in(resource).files)


def remote_fingerprint(remote: Remote) -> str:
    return "" if remote.files is None else skill_hash("", "", remote.files)


def decide(tracking: Tracking) -> Update | Unchanged:
    resource, remote, drifted = tracking.resource, tracking.remote, tracking.drifted
    if tracking.entry.hash in hashes(resource, {}) and not drifted:
        return Unchanged(resource, remote)
    edits = skill_edits(remote.files, bundle_in(resource).files) if remote.files is not None else []
    blocked = fixed_setting_problem(resource, resource.template, remote.body)
    return Update(resource, remote, {}, edits, drifted=drifted, blocked=blocked)


def bundle_in(skill: Resource) -> Bundle:
    assert skill.bundle is not None
    return skill.bundle


def skill_edits(stored: Mapping[str, bytes], wanted: Mapping[str, bytes]) -> list[Edit]:
    return [
        Edit(("files", Element(name, None)), _readable(stored.get(name)), _readable(wanted.get(name)))
        for name in sorted({*stored, *wanted})
        if stored.get(name) != wanted.get(name)
    ]


def _readable(content: bytes | None) -> str | None:
    if content is None:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return f"({len(content):,} bytes)"
