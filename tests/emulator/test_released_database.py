"""A project that the first release rehearsed with `--local`. Never regenerate it: it must open as it is."""

import json
import shutil
from pathlib import Path

import pytest

from ant_cli.emulator import Store

RELEASED = Path(__file__).parents[1] / "data/local-project-v1"
IDS = {
    Path(key).stem: entry["id"]
    for key, entry in json.loads((RELEASED / ".ant/local-lock.json").read_text())["resources"].items()
}


@pytest.fixture
def store(tmp_path):
    with Store(Path(shutil.copy(RELEASED / ".ant/emulator.sqlite3", tmp_path))) as store:
        yield store


def session_of(api, agent):
    return api.sessions.list(agent_id=IDS[agent]).data[0]


def history(api, session):
    return list(api.sessions.events.list(session.id, limit=1000))


def test_everything_in_it_is_read(api):
    kinds = (api.agents, api.deployments, api.environments, api.memory_stores, api.skills, api.vaults)
    session = session_of(api, "lead")
    (output,) = api.files.list(scope_id=session.id, betas=["managed-agents-2026-04-01"])
    skill = api.skills.retrieve(IDS["tidy"])

    assert {resource.id for kind in kinds for resource in kind.list()} == set(IDS.values())
    assert [each.auth.type for each in api.vaults.credentials.list(IDS["keys"])] == ["static_bearer"]
    assert b"Tidies." in api.skills.versions.download(skill.latest_version_id, skill_id=skill.id).read()
    assert (session.status, session.usage.list_cost.amount) == ("idle", "9")
    assert [thread.agent.name for thread in api.sessions.threads.list(session.id)] == ["lead", "clerk"]
    assert history(api, session)[-1].stop_reason.type == "end_turn"
    assert b'You said: "Hello."' in api.files.download(output.id).read()


@pytest.mark.parametrize("agent", ["lead", "asker", "clerk"], ids=["finished", "waiting", "graded"])
def test_its_sessions_carry_on(api, skip, agent):
    skip(60)
    session = session_of(api, agent)
    before = history(api, session)
    answers = [
        {"type": "user.custom_tool_result", "custom_tool_use_id": call_id}
        for call_id in getattr(before[-1].stop_reason, "event_ids", [])
    ]

    message = {"type": "user.message", "content": [{"type": "text", "text": "More. [emulate: steps=0]"}]}
    for event in (*answers, message):
        api.sessions.events.send(session.id, events=[event])

    after = history(api, session)
    assert after[: len(before)] == before
    assert len({event.id for event in after}) == len(after)
    assert "More." in [event for event in after if event.type == "agent.message"][-1].content[0].text


def test_it_takes_new_versions_and_runs(api):
    assert api.agents.update(IDS["clerk"], system="Help more.").version == 2
    assert api.deployments.run(IDS["nightly"]).error is None


def test_its_memory_store_takes_memories_from_a_key_and_from_a_session(api):
    api.memory_stores.memories.create(IDS["notes"], path="/a.md", content="Seeded.")
    message = {"type": "user.message", "content": [{"type": "text", "text": "[emulate: remember=/b.md]"}]}
    api.deployments.run(api.deployments.update(IDS["nightly"], initial_events=[message]).id)

    versions = api.memory_stores.memory_versions.list(IDS["notes"])
    assert [version.created_by.type for version in versions] == ["session_actor", "api_actor"]


def test_the_project_is_still_applied(project):
    shutil.copytree(RELEASED, project.root, dirs_exist_ok=True)

    assert project.plan("--local").out.startswith("No changes.")
