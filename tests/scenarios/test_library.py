"""The public API."""

import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ant_cli
from ant_cli.emulator import Store, create_app, serve
from tests.support.workspace import MODEL, ONE_CALL, REPOSITORY


def test_the_manual_s_example_passes_and_loads_no_terminal_library(project):
    project.ant("init", "support-triage")
    [example] = re.findall(r"(?s)```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text())
    check = (
        "\ntest_the_lead_answers()\nimport sys\nassert not {'rich.text', 'ant_cli.cli'} & set(sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY)}
    done = subprocess.run(
        [sys.executable, "-c", example + check],
        cwd=project.root,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_plan_is_the_command_s_and_is_applied_only_while_it_holds(team):
    team.agent("reviewer", "Check the tests.")
    library = ant_cli.Project(team.root)
    plan, shown = library.plan("agents"), team.ant("plan", "agents", "--format=json").json()
    assert plan.digest == shown["digest"]
    assert [(it.key, it.action) for it in plan.changes] == [
        (it["key"], it["action"]) for it in shown["changes"]
    ]

    team.agent("reviewer", "Check nothing.")
    with pytest.raises(ant_cli.Failure, match="nothing was applied"):
        library.apply(plan)
    assert team.network.writes == []

    assert library.apply(library.plan())["./agents/lead.md"] == team.id("agents/lead.md")
    team.assert_converged()


def test_a_blocked_plan_raises_its_reason(team):
    team.change_on_server("agents/reviewer.md", description="Theirs.")
    library = ant_cli.Project(team.root)
    plan = library.plan()
    with pytest.raises(ant_cli.Failure) as raised:
        library.apply(plan)
    assert list(raised.value.problems) == [plan.changes[0].blocked]


async def _later(input):
    return {"state": "shipped"}


@pytest.mark.parametrize(
    ("tool", "sent"),
    [
        (lambda input: "shipped", "shipped"),
        (_later, '{"state": "shipped"}'),
        (lambda _: 1 / 0, "ZeroDivision"),
    ],
)
def test_a_function_answers_a_call_and_the_turn_is_the_command_s(crew, tool, sent):
    turn = ant_cli.Project(crew.root).run("caller", ONE_CALL, tools={"lookup": tool})

    shown = crew.ant("sessions", "resume", turn.session_id, "--format=json").json()
    assert vars(turn) | {"format_version": 1, "seconds": 0} == shown | {"seconds": 0}
    [result] = crew.ant(
        "sessions", "events", "last", "--type=user.custom_tool_result", "--format=json"
    ).json()
    assert sent in result["content"][0]["text"]


def test_two_projects_with_their_own_credentials_work_at_once_from_threads_and_a_loop(tmp_path):
    with Store(None) as one, Store(None) as two, serve(create_app(one)) as a, serve(create_app(two)) as b:
        settings = {}
        for name, url in {"a": a, "b": b}.items():
            (tmp_path / name / ".git").mkdir(parents=True)
            (tmp_path / name / "agent.yaml").write_text(f"model: {MODEL}\ndescription: !env NOTE")
            settings[tmp_path / name] = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": name, "NOTE": name}
        blocking = [ant_cli.Project(folder, env=env) for folder, env in settings.items()]
        with ThreadPoolExecutor() as threads:
            ids = list(threads.map(lambda it: it.apply(it.plan("agent.yaml")), blocking))

        async def plan_again():
            awaited = (ant_cli.AsyncProject(folder, env=env).plan() for folder, env in settings.items())
            return [*await asyncio.gather(*awaited), blocking[0].plan()]

        assert ids[0] != ids[1]
        assert [plan.changes for plan in asyncio.run(plan_again())] == [[], [], []]


def test_cancelling_a_run_interrupts_its_session(crew):
    crew.play_at(1)

    async def cancelled():
        events = asyncio.Queue()
        work = asyncio.create_task(
            ant_cli.AsyncProject(crew.root).run("reader", "Go.", on_event=events.put_nowait)
        )
        await events.get()
        work.cancel()
        with pytest.raises(asyncio.CancelledError):
            await work

    asyncio.run(cancelled())
    assert crew.ant("sessions", "events", "last", "--type=user.interrupt", "--format=json").json()


def test_a_failure_has_every_problem_with_its_line(project):
    project.write("agents/a.md", "---\nmodel: [\n---\n")
    with pytest.raises(ant_cli.Failure) as raised:
        ant_cli.Project(project.root).plan("agents")
    [problem] = raised.value.problems
    assert (problem.location.file.name, bool(problem.location.line)) == ("a.md", True)


def test_neither_an_event_nor_a_failure_shows_a_secret(project):
    env, events = {**os.environ, "NOTE": "hush-hush"}, []
    opened = ant_cli.Project(project.root, env=env)
    for prompt in ("One.", "Two."):
        project.write("agents/a.md", f"---\nmodel: {MODEL}\ndescription: !env NOTE\n---\n{prompt}\n")
        opened.apply(opened.plan("agents"), on_event=events.append)
    with pytest.raises(ant_cli.Failure) as raised:
        opened.run("https://me:hush-hush@example.com/a", "Go.")

    assert "example.com" in str(raised.value)
    assert events
    assert "hush" not in repr([events, raised.value, raised.value.problems])


def test_a_path_can_be_a_path_and_one_name_stands_for_a_list(project):
    project.agent("a")
    project.resource("environments/box.yaml", name="box")
    notes = project.resource("memory_stores/notes.yaml", name="notes")
    case = {"agent": "../agents/a.md", "tags": ["smoke"], "checks": [{"answer": {"matches": "."}}]}
    project.resource("evals/first.md", "Go.", **case)
    project.apply()
    opened = ant_cli.Project(project.root)

    assert opened.run(Path("agents/a.md"), "Go.", memory="notes", files=[notes]).outcome == "finished"
    opened.evaluate(tags="smoke", runs=1, out=Path("before"))
    assert (project.root / "before/results.json").exists()
    [compared] = opened.evaluate(cases="first", runs=1, against=Path("before")).cases
    assert compared.baseline.verdict == "pass"
    with pytest.raises(ant_cli.Failure, match="--runs"):
        opened.evaluate(runs=0)


def test_a_check_s_program_is_found_on_the_path_that_was_given(project):
    project.agent("a")
    project.resource("environments/box.yaml", name="box")
    project.write("bin/agree", "#!/bin/sh\nexit 0\n").chmod(0o755)
    project.resource("evals/a.md", "Go.", agent="../agents/a.md", checks=[{"command": "agree"}])
    opened = ant_cli.Project(project.root, env={**os.environ, "PATH": str(project.root / "bin")})
    assert opened.evaluate(runs=1).verdict == "pass"
