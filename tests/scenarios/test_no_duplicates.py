"""One resource for each file, whatever is lost, killed or run twice."""

import itertools
import json
import random
import re
import shutil
import signal
import threading

import pytest

from ant_cli.kinds import KINDS
from tests.support.network import Fault, until
from tests.support.terminal import Terminal, wait_until
from tests.support.workspace import MODEL, TOOLSET, roster


def assert_one_resource_a_file(project):
    live = {item["id"] for kind in KINDS.values() for item in project.listed(kind.folder)}
    assert live == {entry["id"] for entry in project.lock["resources"].values()}
    project.assert_converged()


def first_revision(project):
    project.skill("style")
    project.skill("old")
    project.agent("member", tools=[TOOLSET], skills=["../skills/style"])
    project.resource("environments/box.yaml", name="box")
    project.resource("vaults/old.yaml", display_name="old")


def second_revision(project):
    """An apply that creates every kind, updates three, and removes two."""
    project.skill("style", "Other steps.")
    project.skill("new")
    project.agent("lead", multiagent=roster("./member.md", "self"))
    project.resource("environments/box.yaml", name="box", description="Edited.")
    project.resource("environments/new.yaml", name="new")
    project.resource("memory_stores/notes.yaml", name="notes")
    project.resource("vaults/new.yaml", display_name="new", metadata={"a": "b"})
    project.resource(
        "deployments/d.md", "Go.", agent="../agents/lead.md", environment_id="../environments/box.yaml"
    )
    project.delete("vaults/old.yaml")
    shutil.rmtree(project.root / "skills/old")


@pytest.mark.parametrize("after_acting", [False, True], ids=["before-acting", "after-acting"])
def test_a_failure_at_every_request_and_then_a_rerun(project, monkeypatch, after_acting):
    monkeypatch.setattr("ant_cli.api.retry.MAX_FAILURES", 1)
    chance, network = random.Random(after_acting), project.network
    # A read does nothing, so whether it fails before or after is all one.
    pattern = "(POST|DELETE) .*" if after_acting else ".*"
    for position in itertools.count():
        with project.another(str(position)) as trial:
            first_revision(trial)
            trial.start_applied()
            second_revision(trial)
            # Every other time the network then stays down, so that recovery has to wait for the rerun.
            status, outage = chance.choice([None, 500, 504, 529]), chance.random() < 0.5

            async def strike(request, position=position, status=status, outage=outage):
                if re.fullmatch(pattern, str(request)) and len(network.seen(pattern)) == position + 1:
                    network.faults[:] = [
                        Fault(".*", status, after_acting=after_acting),
                        Fault(".*", None, times=999 * outage),
                    ]

            network.before = strike
            trial.apply(".", "--prune", "--concurrency=1", code=None)
            struck, network.before, network.faults = len(network.seen(pattern)) > position, None, []

            trial.apply(".", "--prune")
            assert_one_resource_a_file(trial)
            assert len(trial.call("GET", trial.route("skills/style") + "/versions")["data"]) == 2
        if not struck:
            break
    assert position > (10 if after_acting else 25)


@pytest.mark.parametrize("status", [500, None])
def test_a_lost_reply_is_recovered_in_the_same_run(project, status):
    project.agent("a")
    project.network.fail("POST /v1/agents", status, after_acting=True)
    project.apply()
    assert len(project.network.writes) == 1
    assert project.stored("agents/a.md")["metadata"] == {}
    assert_one_resource_a_file(project)


def test_a_create_is_sent_again_only_once_the_server_is_known_to_be_done_with_it(project):
    project.agent("a")
    project.network.fail("POST /v1/agents", 504)
    assert "applying again from this checkout finds out" in project.apply(code=1).err
    project.network.fail("POST /v1/agents", 529)
    project.apply()
    assert len(project.network.writes) == 3
    assert_one_resource_a_file(project)


def killed_while_creating(project, *signals):
    """The server acts on the create, but the command is gone before the reply."""
    emulator, acted, gone = project.network.app, threading.Event(), threading.Event()

    async def slow_to_reply(scope, receive, send):
        async def held(message):
            acted.set()
            await until(gone.is_set)

        await emulator(scope, receive, held if scope["method"] == "POST" else send)

    project.network.app = slow_to_reply
    process = project.start("apply", "--yes", ".")
    wait_until(acted.is_set)
    process.send_signal(signals[0])
    for another in signals[1:]:
        assert any("stopping once" in line for line in process.stderr)
        process.send_signal(another)
    process.communicate()
    gone.set()
    project.network.app = emulator


@pytest.mark.parametrize(
    "signals", [[signal.SIGKILL], [signal.SIGINT, signal.SIGTERM]], ids=["kill", "twice"]
)
def test_a_killed_create_is_recovered_even_after_its_file_is_edited(project, monkeypatch, signals):
    monkeypatch.setenv("NAME", "a-secret-name")
    project.write("agents/a.md", f"---\nname: !env NAME\nmodel: {MODEL}\n---\nA private prompt.")
    killed_while_creating(project, *signals)
    journal = project.read(".ant/claude-lock.json.journal")
    assert (json.loads(journal)["format_version"], "secret" in journal, "private" in journal) == (
        1,
        False,
        False,
    )
    project.write(".ant/claude-lock.json.journal", journal + '{"format_version": 1, "cut o')
    project.replace("agents/a.md", "private", "better")

    result = project.apply()

    assert result.rows("adopted") == result.rows("updated") == ["./agents/a.md"]
    assert not (project.root / ".ant/claude-lock.json.journal").exists()
    assert_one_resource_a_file(project)


@pytest.mark.parametrize("difference", ["content", "time", "was there before"])
def test_someone_elses_resource_is_never_taken_for_a_lost_create(project, difference):
    theirs = {"name": "a", "model": MODEL, "system": "Theirs." if difference == "content" else "Work."}
    project.agent("a")
    if difference == "was there before":
        project.call("POST", "/v1/agents", theirs)
    project.network.fail("POST /v1/agents", None)
    project.apply(".", "--allow-duplicates", code=1)
    if difference != "was there before":
        project.call("POST", "/v1/agents", theirs)
    if difference == "time":
        note = json.loads(project.read(".ant/claude-lock.json.journal"))
        project.write(
            ".ant/claude-lock.json.journal", json.dumps(note | {"sent_at": note["sent_at"] - 3600}) + "\n"
        )

    assert "exists and is not tracked" in project.apply(code=1).out


def test_two_applies_cannot_overlap(project):
    project.agent("a")
    released = threading.Event()
    project.network.before = lambda request: until(lambda: request.method == "GET" or released.is_set())
    first = project.start("apply", "--yes", ".")
    wait_until(lambda: project.network.writes)

    assert "another ant is writing this lockfile" in project.apply(code=1).err

    released.set()
    first.communicate()
    assert_one_resource_a_file(project)


def test_a_plan_that_waited_at_its_prompt_while_another_applied_is_refused(project):
    project.agent("a")
    terminal = Terminal(project, "apply", ".")
    terminal.expect("[d]etails:")
    project.apply()
    terminal.type("y\n")
    assert terminal.finish() == 1
    assert_one_resource_a_file(project)


def test_a_lost_lockfile_blocks_until_everything_is_adopted(team):
    ids = {key: entry["id"] for key, entry in team.lock["resources"].items()}
    team.delete("claude-lock.json")

    assert team.apply(code=1).out.count("exists and is not tracked") == 7
    assert len(team.apply(".", "--adopt").rows("adopted")) == 7

    assert {key: entry["id"] for key, entry in team.lock["resources"].items()} == ids
    assert team.network.writes == []
    team.assert_converged()


def test_one_that_differs_is_shown_and_needs_force_and_several_stay_blocked(project):
    theirs = project.call("POST", "/v1/agents", {"name": "a", "model": MODEL, "description": "Theirs."})["id"]
    project.agent("a")
    blocked = project.apply(".", "--adopt", code=1).out
    assert "- description: Theirs." in blocked
    assert "may be someone else's" in blocked

    project.apply(".", "--adopt", "--force")
    assert (project.id("agents/a.md"), project.stored("agents/a.md")["description"]) == (theirs, None)

    project.delete("claude-lock.json")
    project.apply(".", "--allow-duplicates")
    second = project.id("agents/a.md")
    project.delete("claude-lock.json")
    assert (
        f"2 untracked agents have this name: {second}, {theirs}"
        in project.apply(".", "--adopt", "--force", code=1).out
    )


def test_a_terminal_is_asked_about_a_namesake(team):
    team.delete("claude-lock.json")
    terminal = Terminal(team, "apply", "vaults")
    terminal.expect("[N]either?")
    terminal.type("a\n")
    assert "1 to adopt" in terminal.expect("[d]etails:")
    terminal.type("y\n")
    assert (terminal.finish(), team.network.writes) == (0, [])


def test_nothing_is_listed_when_nothing_is_created(team):
    team.replace("agents/lead.md", "Lead", "Guide")
    team.apply()
    assert [str(request) for request in team.network.seen(r"GET /v1/\w+")] == ["GET /v1/models"]
