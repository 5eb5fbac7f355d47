"""Files, a lockfile and a server as values, to plan from without any I/O."""

from dataclasses import replace
from pathlib import Path

from ant_cli.kinds import AGENT, DEPLOYMENT
from ant_cli.kinds.agent import AGENT_FORM
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.resources import Pin, Reference, Resource
from ant_cli.reconcile.plan.claims import Duplicates
from ant_cli.reconcile.plan.planner import make_plan
from ant_cli.reconcile.records import entry_for, name_of
from ant_cli.reconcile.remote_state import RemoteState

ROOT = Path("/no/such/project")
LAYOUT = Layout(ROOT, ROOT / "claude-lock.json", ROOT)
MODEL = {"id": "claude-opus-5-5", "speed": "standard", "effort": {"type": "medium"}}
ADOPT = Duplicates(adopt=True)


def file(key, *members, is_named=False, **fields):
    """An agent, which is named after its file unless `is_named`."""
    at = Location(ROOT / key)
    template = {"name": key[2:-3], "model": MODEL["id"], "system": "Work.", **fields}
    if members:
        agents = [Reference(member, AGENT_FORM, at, floating=False, extra={}) for member in members]
        template["multiagent"] = {"type": "coordinator", "agents": agents}
    return Resource(key, AGENT, at.file, template, has_default_name=not is_named)


def stored(resource, id="", /, **fields):
    pins = {key: Pin(f"agent_{key[2:-3]}", 1) for key in resource.dependencies}
    server_side = {"id": id or f"agent_{resource.key[2:-3]}", "version": 1, "model": MODEL}
    return Remote(AGENT, resource.body(pins) | server_side | fields)


def applied(*resources, edited=None, others=(), **more):
    """As an apply of the files left things, but for the server's `edited` copies and untracked `others`."""
    pins = {it.key: Pin(stored(it).id, 1) for it in resources}
    entries = {it.key: entry_for(stored(it), it.hash(pins), None) for it in resources}
    remotes = {it.key: stored(it) for it in resources} | (edited or {})
    live = [*filter(None, remotes.values()), *others]
    namesakes = {name_of(it): [other for other in live if other.name == it.name] for it in live}
    return RemoteState(
        entries, {key: it for key, it in remotes.items() if it}, namesakes, referrers=live, **more
    )


def plan(known, *resources, prune=False, project=None, **how):
    files = Project(LAYOUT, {it.key: it for it in resources}, (), **project or {})
    planned = make_plan(files, known, prune=prune, **how)
    # Whatever a plan objects to, it says why and what to do, and for a block, where.
    for problem in (*planned.blocks, *planned.warnings):
        assert problem.message.strip()
        assert problem.remedy.strip()
    assert all(it.location.file for it in planned.blocks)
    return planned


def steps(plan):
    return [f"{it.action} {it.key[2:-3]}{' (blocked)' * bool(it.blocked)}" for it in plan.changes]


def warned(plan):
    return " ".join(f"{it.message}; {it.remedy}" for it in plan.warnings)


A, B, LEAD = file("./a.md"), file("./b.md", system="Rest."), file("./lead.md", "./a.md")
ALIKE, EDITED = file("./alike.md"), file("./a.md", system="Think.")
DRIFTED = {A.key: stored(A, version=2, system="Theirs.")}


def deployment(**mount):
    """A file, and what the server has of it, which never includes a token."""
    repository = {"type": "github_repository", "url": "https://github.com/o/r"}
    body = {"name": "d", "agent": {"type": "agent", "id": "agent_a", "version": 1}, "resources": [repository]}
    template = body | {"resources": [repository | mount]}
    remote = Remote(DEPLOYMENT, body | {"id": "depl_1"})
    return Resource("./d.md", DEPLOYMENT, ROOT / "d.md", template), remote


def with_entry(known, key, entry):
    return replace(known, entries={**known.entries, key: entry})
