"""The content of a skill: its files."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ant_cli.kinds.remote import Remote
from ant_cli.project.hashing import skill_hash
from ant_cli.project.layout import SKILL_FILE
from ant_cli.project.resources import Bundle, Pin, Resource
from ant_cli.reconcile.changes import Tracking, Unchanged, Update
from ant_cli.reconcile.content.fields import fixed_setting_problem
from ant_cli.reconcile.diff.compare import Edit, Element

# Each costs two more hashes of an edited skill.
_MOST_TYPES = 8


def hashes(resource: Resource, pins: Mapping[str, Pin]) -> Iterator[str]:
    """Git gives each platform its own line endings, but for a type of file that is pinned, such as *.sh."""
    bundle = bundle_in(resource)
    yield bundle.hash
    lf, crlf = ({n: _ending_in(end, data) for n, data in bundle.files.items()} for end in (b"\n", b"\r\n"))
    types = sorted({_type_of(name) for name in lf if lf[name] != crlf[name]})[:_MOST_TYPES]
    for pinned in (None, *types):
        for usual, other in ((lf, crlf), (crlf, lf)):
            files = {name: (other if _type_of(name) == pinned else usual)[name] for name in lf}
            yield replace(bundle, files=files).hash


def _type_of(name: str) -> str:
    # An editor may have saved this one alone with other endings.
    return name if name == SKILL_FILE else posixpath.splitext(name)[1]


def fingerprint(resource: Resource, pins: Mapping[str, Pin], own_id: str = "") -> str:
    return skill_hash("", "", bundle_in(resource).files)


def remote_fingerprint(remote: Remote) -> str:
    return "" if remote.files is None else skill_hash("", "", remote.files)


def decide(tracking: Tracking) -> Update | Unchanged:
    resource, remote, recorded = tracking.resource, tracking.remote, tracking.entry.hash
    bundle = bundle_in(resource)
    # Only --force uploads for line endings alone, for a script that the wrong ones broke.
    is_as_applied = recorded == bundle.hash or (not tracking.force and recorded in hashes(resource, {}))
    if is_as_applied and not tracking.drifted:
        return Unchanged(resource, remote, is_as_applied=True)
    edits = [] if remote.files is None else skill_edits(remote.files, bundle.files)
    blocked = fixed_setting_problem(resource, resource.template, remote.body)
    is_same = remote.files is not None and not edits and not (tracking.force and remote.files != bundle.files)
    if is_same and not (blocked or tracking.drifted):
        return Unchanged(resource, remote, recorded == replace(bundle, files=remote.files or {}).hash)
    return Update(resource, remote, {}, edits, drifted=tracking.drifted, blocked=blocked)


def bundle_in(skill: Resource) -> Bundle:
    assert skill.bundle is not None
    return skill.bundle


def skill_edits(stored: Mapping[str, bytes], wanted: Mapping[str, bytes]) -> list[Edit]:
    before, after = (
        {name: _ending_in(b"\n", data) for name, data in side.items()} for side in (stored, wanted)
    )
    return [
        Edit(("files", Element(name, None)), _readable(before.get(name)), _readable(after.get(name)))
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    ]


def with_endings_of(ours: Mapping[str, bytes], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Each file that differs from ours in line endings alone is replaced by ours."""
    same = (n for n in files if n in ours and _ending_in(b"\n", files[n]) == _ending_in(b"\n", ours[n]))
    return {**files, **{name: ours[name] for name in same}}


def _ending_in(ending: bytes, content: bytes) -> bytes:
    """As git does, this takes a file for text unless it holds a NUL."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n").replace(b"\n", ending)


def _readable(content: bytes | None) -> str | None:
    if content is None:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return f"({len(content):,} bytes)"
