"""What a draft is called and which files it is made of. Nothing here makes a request."""

import getpass
import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ant_cli.kinds import DEPLOYMENT, ENVIRONMENT, Kind, kind_of_id
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Failure, Location, Severity, failure, has_errors
from ant_cli.project.discover import Files, is_candidate
from ant_cli.project.git import git
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry, Lockfile
from ant_cli.project.names import environment_of, find_key, nearest_environments, untracked_entries
from ant_cli.reconcile.drafts import as_draft, checked_name, default_name, unapplied
from ant_cli.validation import Faults


def draft_name(checkout: Checkout, given: str | None) -> str:
    if given is not None:
        return checked_name(given)
    user, root = "", checkout.layout.root
    # In a container, the user may have no name.
    with suppress(KeyError, OSError):
        user = checkout.environ.get("LOGNAME") or checkout.environ.get("USER") or getpass.getuser()
    branch = git(root, "symbolic-ref", "--short", "--quiet", "HEAD") or ""
    # Containers have one path for every project, and a new host name each time. A URL's token changes too.
    home = (git(root, "config", "remote.origin.url") or platform.node()).strip().rpartition("@")[2]
    return default_name(user, root.name, branch.strip(), project=f"{home} {root}")


def find_file(checkout: Checkout, text: str, *kinds: Kind) -> str:
    """The key of the file that `text` names, tracked or not."""
    layout, tracked = checkout.layout, checkout.tracked.entries
    if kind_of_id(text) and text not in checkout.tracked.keys_by_id:
        raise failure(f"a draft is made from files, and no tracked file has the id {text}", "give a path")
    # A name may fit a new file as well as a tracked one.
    files = tracked if kind_of_id(text) else {**_untracked_files(checkout, text), **tracked}
    return _still_there(checkout, find_key(text, layout, files, *kinds))


def find_environment(checkout: Checkout, agent: str, named: str | None) -> str:
    """A file's key, or an id that no file has."""
    if not named:
        return _still_there(checkout, default_environment(checkout, agent))
    is_foreign_id = kind_of_id(named) is ENVIRONMENT and named not in checkout.tracked.keys_by_id
    return named if is_foreign_id else find_file(checkout, named, ENVIRONMENT)


def default_environment(checkout: Checkout, agent: str) -> str:
    """A file that has not been applied counts if none has, or if it is nearer to an agent that is new too."""
    entries = checkout.tracked.entries
    if agent not in entries or not nearest_environments(agent, entries):
        every = {**untracked_entries(checkout.layout), **entries}
        entries = every if entries.keys().isdisjoint(nearest_environments(agent, every)) else entries
    return environment_of(agent, entries)


def load_files(checkout: Checkout, *keys: str | None) -> Project:
    paths = [str(checkout.layout.path_for(key)) for key in keys if key and not kind_of_id(key)]
    project = checkout.load(paths, with_tracked=False)
    # A README or an eval's case is passed over, as it is when a shell's `*.md` names it.
    if skipped := [key for key in keys if key and not kind_of_id(key) and key not in project.resources]:
        remedy = "name a file that `ant apply` would take"
        raise failure("this is not a resource", remedy, Location(checkout.layout.path_for(skipped[0])))
    return project


def checked_copies(lock: Lockfile, project: Project, name: str, drifted: Iterable[str] = ()) -> Project:
    """What a push would copy. It raises whatever is wrong with the files."""
    draft = as_draft(project, lock.entries, name, drifted)
    used = {*draft.resources, *(key for key, file in project.resources.items() if file.kind is DEPLOYMENT)}
    faults = [
        *Faults(project.resources, enabled=bool(used)).if_written(used),
        *unapplied(project, lock.entries),
    ]
    if has_errors(faults):
        raise Failure(*faults)
    warnings = [problem for problem in (*project.problems, *faults) if problem.severity is Severity.WARNING]
    return replace(draft, problems=warnings)


def ids_in_lockfiles(checkout: Checkout) -> set[str]:
    """What any of the project's lockfiles tracks is in no draft, whatever marks it bears."""
    return {*(entry.id for entry in checkout.tracked.entries.values()), *checkout.tracked_elsewhere}


def _untracked_files(checkout: Checkout, text: str) -> dict[str, Entry]:
    """A path can name a file that no search would find."""
    layout, path = checkout.layout.tracking(checkout.tracked.entries), checkout.layout.named(text)
    if not is_candidate(path):
        return untracked_entries(layout)
    key = layout.key_for(path)
    return {key: Entry(Files(layout).kind_of(path), key)}


def _still_there(checkout: Checkout, key: str) -> str:
    if not os.path.exists(checkout.layout.path_for(key)):
        remedy = "a draft is made from files, so put it back or name another"
        raise failure(f"{key} is tracked, but its file is gone", remedy)
    return key
