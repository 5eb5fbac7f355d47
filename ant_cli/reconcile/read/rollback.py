"""Telling a lockfile that a revert or a merge took back from a server that someone changed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ant_cli.api.client import Api
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure
from ant_cli.project.git import git
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry, Lockfile, parse_lockfile, with_secrets_of
from ant_cli.reconcile.read.lookups import read_live
from ant_cli.reconcile.records import edited_keys, entry_for, has_drifted, is_as_recorded
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import is_earlier

_MOST_COMMITS = 100


async def with_rollbacks(api: Api, project: Project, known: RemoteState) -> RemoteState:
    """Where a lockfile in the history of HEAD recorded just what the server holds, its entry counts."""
    recovered = {claim.key for claim in known.recovery.claims}
    drifted = {
        key: remote
        for key, remote in known.remotes.items()
        if remote.is_live
        and not remote.is_behind
        and key not in recovered
        and not known.entries[key].is_disputed
        and has_drifted(known.entries[key], remote)
    }
    entries, commits = dict(known.entries), {}
    dropped: dict[str, Entry] = {}
    for commit, lock in _lockfiles_that_mention(project.layout.lockfile, drifted) if drifted else ():
        by_id = {entry.id: entry for entry in lock.entries.values()}
        for key, remote in drifted.items():
            if (
                key not in commits
                and (later := by_id.get(remote.id))
                and _is_later_record(later, entries[key], remote)
            ):
                # The commit of a skill from GitHub is what to go back to, not what the server holds.
                later = replace(later, revision=entries[key].revision, subpath=entries[key].subpath)
                entries[key] = with_secrets_of(entries[key], later)
                commits[key] = commit
                dropped |= {its: it for its, it in lock.entries.items() if it.id not in known.keys_by_id}
        if len(commits) == len(drifted):
            break
    live = await read_live(api, dropped)
    reverted = commits.keys() - _ahead_of(known.entries, project) if commits else ()
    return replace(known, entries=entries, recorded_later=commits, reverted=reverted, dropped=live)


def _ahead_of(entries: Mapping[str, Entry], project: Project) -> set[str]:
    """The files that are not as these entries recorded them, and whatever pins those."""
    ahead = edited_keys(project.resources, entries)
    for key, resource in project.resources.items():
        if not ahead.isdisjoint(resource.dependencies):
            ahead.add(key)
    return ahead


def _is_later_record(candidate: Entry, current: Entry, remote: Remote) -> bool:
    """Someone who puts an older release back by hand has changed the server all the same."""
    is_held = (
        candidate.kind is remote.kind
        and is_as_recorded(candidate, remote)
        and not has_drifted(candidate, remote)
    )
    return is_held and not is_earlier(candidate.stamp, current.stamp)


def _lockfiles_that_mention(lockfile: Path, remotes: Mapping[str, Remote]) -> Iterator[tuple[str, Lockfile]]:
    """Newest first. Git finds the commits that changed a line with one of these copies' hash or version."""
    records = (entry_for(remote, "", None) for remote in remotes.values())
    pattern = "|".join(re.sub(r"\W", ".", record.remote_hash or record.version) for record in records)
    path = f"./{lockfile.name}"
    # With --text, since a lockfile is often marked `-diff`, and git does not search those.
    options = ("--full-history", "-m", "--text", "--no-patch", "--format=%h", f"--max-count={_MOST_COMMITS}")
    # A merge that is not committed yet has brought its other side's files already.
    heads = ("--ignore-missing", "HEAD", "MERGE_HEAD")
    log = git(lockfile.parent, "log", *options, f"-G{pattern}", *heads, "--", f":(literal){path}") or ""
    for commit in dict.fromkeys(log.split()):
        with suppress(Failure):
            yield commit, parse_lockfile(git(lockfile.parent, "show", f"{commit}:{path}") or "", lockfile)
