"""For any edits to any sample: a draft is what an apply would make, and a target what a hand edit would."""

import io
import itertools
import json
import shutil
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ant_cli.emulator import Store, create_app
from ant_cli.kinds.remote import without_draft_suffix
from tests.support.workspace import MODEL, REPOSITORY, Workspace

SAMPLES = {
    "backend-advisor": "agent.md",
    "contract-review": "agents/contract-reviewer.md",
    "dependency-watch": "agents/watcher.md",
    "engineering-team": "lead.md",
    "research-team": "agents/lead.md",
    "starter": "agents/lead.md",
    "support-triage": "agents/lead.md",
}
WORDS = st.sampled_from(["One.", "Twö\nlines."])
# A field as a plan prints it, and values for it. None deletes the line.
FIELDS = {
    "agent": {
        "system": WORDS,
        "description": st.none() | WORDS,
        "name": st.sampled_from(["Renamed"]),
        "model.effort": st.sampled_from([None, "low", "medium"]),
        "model.id": st.sampled_from(["claude-sonnet-5-5", MODEL]),
        "metadata.team": st.sampled_from([None, "a", "b"]),
        "multiagent": st.none(),
    },
    "environment": {"description": WORDS, "config": st.just({"type": "cloud"})},
    "deployment": {"schedule": st.none(), "description": WORDS},
}
EDITS = st.lists(
    st.sampled_from([(kind, field) for kind, fields in FIELDS.items() for field in fields]).flatmap(
        lambda pair: st.tuples(
            st.just(pair[0]), st.integers(0, 3), st.just(pair[1]), FIELDS[pair[0]][pair[1]]
        )
    ),
    min_size=1,
    max_size=4,
)
_SERVERS_OWN = ("id", "version", "created_at", "updated_at", "upcoming_runs_at")


def applied_sample(project, sample, folder):
    workspace = Workspace(project.root / folder, project.network, project.http)
    shutil.copytree(REPOSITORY / "samples" / sample, workspace.root, dirs_exist_ok=True)
    shutil.rmtree(workspace.root / ".ant", ignore_errors=True)
    flat = sorted(path.name for path in workspace.root.glob("*.md"))
    workspace.apply(".", *flat, "--allow-duplicates")
    return workspace


def keys_of(workspace, kind):
    return [key for key, entry in workspace.lock["resources"].items() if entry["kind"] == kind]


def located(workspace, edits):
    for kind, number, field, value in edits:
        if keys := keys_of(workspace, kind):
            yield keys[number % len(keys)], field, value


def edit_by_hand(workspace, key, field, value):
    text = workspace.read(key)
    _, head, prose = text.split("---\n", 2) if key.endswith(".md") else ("", text, "")
    fields, (top, _, member) = yaml.safe_load(head), field.partition(".")
    if top == "system" or (top == "description" and "environment" in key):
        prose = ""
    if member and isinstance(fields.get(top), str):
        fields[top] = {"id": fields[top]}
    holder = fields.setdefault(top, {}) if member else fields
    holder.pop(member or top, None)
    holder.update({} if value is None else {member or top: value})
    workspace.resource(key, prose.strip(), **fields)


def expanded(workspace, value, own_id=None):
    """A stored value with each id replaced by what it stands for, and no trace of a draft."""
    match value:
        case {"type": "agent", "id": agent, "version": version} if len(value) == 3:
            stored = workspace.call("GET", f"/v1/agents/{agent}?version={version}")
            return "self" if agent == own_id else expanded(workspace, stored, agent)
        case {"skill_id": skill, "version": version, "type": "custom"}:
            content = workspace.http.get(f"/v1/skills/{skill}/versions/{version}/content").content
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        case dict():
            kept = (key for key in value if key not in (*_SERVERS_OWN, "ant_draft") or "type" not in value)
            return {key: expanded(workspace, value[key], own_id) for key in kept if key != "ant_draft"}
        case list():
            return [expanded(workspace, item, own_id) for item in value]
        case str() if value.startswith(("env_", "memstore_", "vlt_")):
            folder = {"env": "environments", "memstore": "memory_stores", "vlt": "vaults"}[
                value.split("_")[0]
            ]
            return expanded(workspace, workspace.call("GET", f"/v1/{folder}/{value}"))
    return without_draft_suffix(value) if isinstance(value, str) else value


def team_of(workspace, lead, *flags):
    session = workspace.ant("sessions", "create", lead, *flags, "--format=json").json()
    agent = {"type": "agent", "id": session["agent"]["id"], "version": session["agent"]["version"]}
    return expanded(workspace, [agent, session["environment_id"]])


def deployed(workspace):
    return workspace.read("claude-lock.json"), [
        workspace.stored(key[2:]) for key in workspace.lock["resources"]
    ]


def test_every_sample_is_covered():
    assert {*SAMPLES, "github-actions"} == {path.name for path in (REPOSITORY / "samples").glob("*/")}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_draft_is_the_team_that_an_apply_would_make(project, sample):
    numbers = itertools.count()

    @settings(max_examples=4)
    @given(rounds=st.lists(st.tuples(EDITS, st.booleans()), min_size=1, max_size=3))
    def check(rounds):
        with Store(None) as store:
            project.network.app = create_app(store, pace=0)
            workspace = applied_sample(project, sample, str(next(numbers)))
            before = deployed(workspace)
            for number, (edits, edits_skill) in enumerate(rounds):
                for edit in located(workspace, edits):
                    edit_by_hand(workspace, *edit)
                for skill in keys_of(workspace, "skill") if edits_skill else ():
                    workspace.write(f"{skill}/notes.md", f"Round {number}.")
                if workspace.ant("validate", code=None).code:
                    return
                tried = team_of(workspace, SAMPLES[sample], "--draft")
                assert deployed(workspace) == before
            workspace.apply(".", "--allow-duplicates")
            assert tried == team_of(workspace, SAMPLES[sample])

    check()


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_target_is_what_editing_the_files_by_hand_would_make(project, sample):
    numbers = itertools.count()

    @settings(max_examples=4)
    @given(edits=EDITS)
    def check(edits):
        with Store(None) as store:
            project.network.app = create_app(store, pace=0)
            workspace = applied_sample(project, sample, str(next(numbers)))
            overrides = {}
            for key, field, value in located(workspace, edits):
                overrides.setdefault(key, {})[field] = value
            workspace.write(
                "ant.yaml", yaml.safe_dump({"targets": {"t": {"set": overrides}}}, sort_keys=False)
            )
            code = workspace.apply(".", "--target=t", "--allow-duplicates", code=None).code

            workspace.delete("ant.yaml")
            for key, fields in overrides.items():
                for field, value in fields.items():
                    edit_by_hand(workspace, key, field, value)
            keys = list(workspace.lock["resources"])
            workspace.apply(*keys, "--lock-file=by-hand.json", "--allow-duplicates", code=code)
            if not code:
                assert resources_in(workspace, "claude-lock.t.json") == resources_in(
                    workspace, "by-hand.json"
                )

    check()


def resources_in(workspace, lockfile):
    entries = json.loads(workspace.read(lockfile))["resources"]
    stored = {
        k: workspace.call("GET", f"/v1/{e['kind']}s/{e['id']}")
        for k, e in entries.items()
        if e["kind"] != "skill"
    }
    return {key: expanded(workspace, body, body["id"]) for key, body in stored.items()}
