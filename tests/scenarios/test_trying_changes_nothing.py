"""For any edits to any sample: a draft is what an apply would make, and a target what a hand edit would."""

import io
import json
import random
import shutil
import zipfile

import pytest
import yaml

from ant_cli.kinds.remote import without_draft_suffix
from tests.support.workspace import MODEL, REPOSITORY

SAMPLES = {
    "two-teams": "teams/docs/agents/writer.md",
    "backend-advisor": "agent.md",
    "contract-review": "agents/contract-reviewer.md",
    "dependency-watch": "agents/watcher.md",
    "engineering-team": "lead.md",
    "research-team": "agents/lead.md",
    "starter": "agents/lead.md",
    "support-triage": "agents/lead.md",
}
WORDS = ["One.", "Twö\nlines."]
# A kind, a field as a plan prints it, and values for it. None deletes the line.
FIELDS = [
    ("agent", "system", WORDS),
    ("agent", "description", [None, *WORDS]),
    ("agent", "name", ["Renamed"]),
    ("agent", "model.effort", [None, "low", "medium"]),
    ("agent", "model.id", ["claude-sonnet-5-5", MODEL]),
    ("agent", "metadata.team", [None, "a", "b"]),
    ("agent", "multiagent", [None]),
    ("environment", "description", WORDS),
    ("environment", "config", [{"type": "cloud"}]),
    ("deployment", "schedule", [None]),
    ("deployment", "description", WORDS),
]
_SERVERS_OWN = ("id", "version", "created_at", "updated_at", "upcoming_runs_at")


@pytest.fixture(params=SAMPLES)
def sample(request, project):
    """Its name, once the project is that sample, applied."""
    source, ignored = REPOSITORY / "samples" / request.param, shutil.ignore_patterns(".ant")
    shutil.copytree(source, project.root, dirs_exist_ok=True, ignore=ignored)
    project.apply(".", *sorted(path.name for path in project.root.glob("*.md")))
    return request.param


def keys_of(workspace, kind):
    return [key for key, entry in workspace.lock["resources"].items() if entry["kind"] == kind]


def random_edits(workspace, chance):
    """A value for each of a few fields, by the key of its file."""
    fields = [(key, field, values) for kind, field, values in FIELDS for key in keys_of(workspace, kind)]
    edits = {}
    for key, field, values in chance.sample(fields, chance.randint(2, 5)):
        edits.setdefault(key, {})[field] = chance.choice(values)
    return edits


def edit_files(workspace, edits):
    """Returns what puts the files back."""
    before = {key: workspace.read(key).encode() for key in edits}
    for key, fields in edits.items():
        for field, value in fields.items():
            edit_by_hand(workspace, key, field, value)
    return lambda: [workspace.write(key, content) for key, content in before.items()]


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


def test_a_draft_is_the_team_that_an_apply_would_make(project, sample):
    chance = random.Random(sample)
    for _ in range(3):
        before = deployed(project)
        for _ in range(chance.randint(1, 2)):
            edit_files(project, random_edits(project, chance))
            for skill in keys_of(project, "skill") if chance.random() < 0.5 else ():
                project.write(f"{skill}/notes.md", f"Note {chance.random()}.")
            if chance.random() < 0.25:
                shutil.rmtree(project.root / ".ant")
            tried = team_of(project, SAMPLES[sample], "--draft")
            assert deployed(project) == before
        project.apply(".", "--allow-duplicates")
        assert tried == team_of(project, SAMPLES[sample])


def test_a_target_is_what_editing_the_files_by_hand_would_make(project, sample):
    chance = random.Random(f"{sample} target")
    for name in ("a", "b"):
        edits = random_edits(project, chance)
        project.write("ant.yaml", yaml.safe_dump({"targets": {name: {"set": edits}}}, sort_keys=False))
        project.apply(".", f"--target={name}", "--allow-duplicates")

        put_back = edit_files(project, edits)
        project.apply(
            *project.lock["resources"], f"--lock-file=claude-lock.hand-{name}.json", "--allow-duplicates"
        )
        put_back()
        assert resources_in(project, name) == resources_in(project, f"hand-{name}")


def resources_in(workspace, name):
    entries = json.loads(workspace.read(f"claude-lock.{name}.json"))["resources"]
    stored = {
        k: workspace.call("GET", f"/v1/{e['kind']}s/{e['id']}")
        for k, e in entries.items()
        if e["kind"] != "skill"
    }
    return {key: expanded(workspace, body, body["id"]) for key, body in stored.items()}
