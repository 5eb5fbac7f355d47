"""Nothing is spent unasked or twice, and nothing is left running."""

import asyncio
import os
import signal

import pytest

from ant_cli.evals.folder import RunFolder
from ant_cli.quantities import money
from tests.support.terminal import Terminal, wait_until

SLOW = "Go. [emulate: slow]"


def statuses(evals):
    return [session["status"] for session in evals.project.listed("sessions")]


MISTAKES = [
    {"checks": [{"answer": {"matches": "("}}]},
    {"vaults": ["../vaults/new.yaml"]},
    {"repo": {"url": "https://github.com/a/b", "token_env": "NOT_SET"}},
    {"agent": "broken"},
]


def test_one_bad_case_stops_them_all_before_any_request(evals):
    evals.project.resource("vaults/new.yaml", display_name="New")
    evals.project.agent("broken", name="")
    evals.case("a")
    for mistake in MISTAKES:
        evals.case("z", **mistake)
        evals.project.ant("eval", "--yes", code=1)

    assert evals.project.network.requests == []
    assert not (evals.project.root / ".ant/evals").exists()


def test_the_ceiling_comes_first_and_needs_a_yes(evals):
    evals.case("a", runs=3, budget=0.5)
    evals.case("b", runs=2)

    assert "at most $37.00" in evals.project.ant("eval", "--dry-run", "--against=deployed").out
    assert (
        evals.project.ant("eval", "--dry-run", "--max-cost=2", "--format=json").json()["max_cost_cents"]
        == 200
    )
    refused = evals.project.ant("eval", code=1).err

    assert refused.index("at most $3.50") < refused.index("add --yes")
    assert evals.project.network.requests == []


def test_every_session_has_a_budget_and_memory_is_read_only_unless_told(evals):
    remember = "Go. [emulate: remember=/{}.md]"
    evals.case("a", remember.format("a"), memory=["../memory_stores/notes.yaml"])
    evals.case("b", remember.format("b"), memory="../memory_stores/notes.yaml:rw", budget=0.5)

    evals.run("--concurrency=1")

    assert [create["budget"]["max_list_cost"]["amount"] for create in evals.creates] == ["100", "50"]
    memories = evals.project.call("GET", f"{evals.project.route('memory_stores/notes.yaml')}/memories")[
        "data"
    ]
    assert [memory["path"] for memory in memories] == ["/b.md"]


def test_the_cap_starts_a_run_only_while_it_covers_its_budget_and_resuming_counts_what_was_spent(evals):
    evals.case("a", runs=4, budget=0.5)
    cost = evals.run("--runs=1")["a"]["runs"][0]["cost_cents"]
    cap = f"--max-cost={(50 + cost) / 100}"

    runs = evals.run(cap, "--out=r", code=6)["a"]["runs"]

    assert [run["verdict"] for run in runs] == ["pass", "pass", "none", "none"]
    assert "--max-cost" in runs[2]["checks"][0]["why"]
    assert evals.verdicts("--regrade=r", code=6) == evals.verdicts("--resume=r", code=6) == {"a": "none"}
    assert len(evals.creates) == 1 + 2
    assert evals.verdicts("--resume=r", "--max-cost=5") == {"a": "pass"}
    assert len(evals.creates) == 1 + 4


@pytest.mark.parametrize(
    ("pattern", "nth"), [("POST /v1/agents", 1), ("POST /v1/sessions", 2), ("GET .*/stream", 2)]
)
def test_a_signal_interrupts_every_session_and_discards_the_draft(evals, pattern, nth):
    network = evals.project.network
    evals.project.replace("agents/solo.md", "Work.", "Work well.")
    evals.case("a", SLOW, runs=4)

    async def interrupt(seen):
        if network.seen(pattern)[nth - 1 : nth] == [seen]:
            network.before = None
            os.kill(os.getpid(), signal.SIGTERM)
            await asyncio.sleep(0.05)

    network.before = interrupt
    runs = evals.run("--concurrency=2", code=130)["a"]["runs"]

    assert {run["verdict"] for run in runs} == {"none"}
    assert statuses(evals) == ["idle"] * (0 if nth == 1 else 2)
    assert sum(bool(run["session_id"]) for run in runs) == len(statuses(evals))
    assert evals.drafts == []
    assert "--resume" in evals.last.err


def test_resuming_after_a_signal_keeps_the_verdicts_and_replaces_the_interrupted_run(evals):
    network = evals.project.network
    evals.project.replace("agents/solo.md", "Work.", "Work well.")
    evals.case("a")
    evals.case("b", SLOW, timeout="1m")

    async def interrupt(seen):
        if len(evals.creates) == 2:
            network.before = None
            # The first run is graded while the second starts, and a signal would stop that too.
            async with asyncio.timeout(30):
                while not RunFolder(evals.project.root / "r/runs/a/1").read().is_final:
                    await asyncio.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
            await asyncio.sleep(0.05)

    network.before = interrupt
    stopped = evals.run("--concurrency=1", "--out=r", code=130)
    assert [case["verdict"] for case in stopped.values()] == ["pass", "none"]

    evals.case("b")
    resumed = evals.run("--resume=r")
    assert resumed["a"]["runs"] == stopped["a"]["runs"]
    assert (resumed["b"]["verdict"], len(evals.creates), evals.drafts) == ("pass", 3, [])


def test_the_draft_is_discarded_when_pushing_it_or_writing_results_fails(evals):
    evals.project.replace("agents/clerk.md", "Work.", "Work well.")
    evals.case("a", agent="lead")
    evals.project.network.fail("POST /v1/agents", 400, containing="Lead")
    evals.project.ant("eval", "--yes", code=1)
    assert (len(evals.project.network.seen("POST .*/archive")), evals.drafts) == (1, [])

    async def block_the_folder(seen):
        evals.project.write("r/runs", "") if (evals.project.root / "r/ant-eval.json").exists() else None

    evals.project.network.before = block_the_folder
    assert "cannot be written" in evals.project.ant("eval", "--yes", "--out=r", code=1).err
    assert (evals.creates, evals.drafts) == ([], [])


def test_after_a_kill_no_run_is_paid_for_twice_not_even_one_whose_create_was_in_flight(evals):
    project, network = evals.project, evals.project.network
    project.replace("agents/clerk.md", "Work.", "Work well.")
    evals.case("a", agent="clerk", runs=4, tools={"lookup": {"result": "found"}})
    process = project.start("eval", "--yes", "--out=r", "--concurrency=1")

    async def kill_at_the_second_create(seen):
        if len(evals.creates) == 2 and str(seen) == "POST /v1/sessions":
            process.kill()

    network.before = kill_at_the_second_create
    assert "Results go to r" in str(process.communicate())
    wait_until(lambda: len(statuses(evals)) == 2)
    network.before = None
    project.replace("agents/clerk.md", "well", "badly")
    assert "the agents have changed" in project.ant("eval", "--yes", "--resume=r", code=1).err
    project.replace("agents/clerk.md", "badly", "well")

    runs = evals.run("--resume=r")["a"]["runs"]

    assert sorted(run["session_id"] for run in runs) == sorted(it["id"] for it in project.listed("sessions"))
    assert (len(evals.creates), len(network.seen("POST /v1/agents")), evals.drafts) == (4, 1, [])


def test_a_session_that_could_not_be_followed_is_picked_up_again(evals):
    evals.case("a")
    evals.project.network.fail("GET .*/events", 403)
    assert evals.verdicts("--out=r", code=6) == {"a": "none"}
    assert evals.verdicts("--resume=r") == {"a": "pass"}
    assert len(evals.creates) == 1


def test_a_terminal_asks_and_shows_progress(evals):
    evals.case("patient", SLOW, runs=2)
    terminal = Terminal(evals.project, "eval")

    terminal.expect("Spend up to $2.00? [y/N]")
    terminal.type("y\n")
    terminal.expect("patient  ● ●")
    wait_until(lambda: statuses(evals) == ["running"] * 2)
    terminal.process.send_signal(signal.SIGTERM)

    assert terminal.finish() == 130
    assert statuses(evals) == ["idle"] * 2


def spent(evals):
    return sum(int(it["usage"]["list_cost"]["amount"]) for it in evals.project.listed("sessions"))


def test_resuming_gives_a_run_with_no_verdict_a_new_session_and_counts_both(evals):
    evals.case("a", "Go. [emulate: failure]")
    evals.case("b")
    evals.run("--out=r", code=6)
    evals.case("a")
    assert "at most $1.00" in evals.project.ant("eval", "--resume=r", "--dry-run").out
    assert evals.verdicts("--resume=r", "--max-cost=1", code=6) == {"a": "none", "b": "pass"}

    assert evals.verdicts("--resume=r", "--max-cost=2") == {"a": "pass", "b": "pass"}

    assert (len(evals.creates), evals.results["cost_cents"]) == (3, spent(evals))


@pytest.mark.parametrize("flags", [[], ["--deployed"], ["evals/a.md", "evals/b.md"]])
def test_the_sessions_of_a_deleted_case_are_ended_and_counted(evals, flags):
    evals.case("a", SLOW, agent="clerk")
    evals.case("b")
    evals.project.network.fail("GET .*/events", 403)
    evals.run("--out=r", "--concurrency=1", *flags, code=6)
    assert "running" in statuses(evals)
    evals.project.delete("evals/a.md")
    evals.project.delete("agents/clerk.md")

    assert evals.verdicts("--resume=r") == {"b": "pass"}

    assert (statuses(evals), evals.results["cost_cents"]) == (["idle"] * 2, spent(evals))


def test_sessions_are_ended_and_counted_even_if_no_case_is_left(evals):
    evals.project.replace("agents/solo.md", "Work.", "Work well.")
    evals.case("a", SLOW)
    evals.project.network.fail("GET .*/events", 403)
    evals.project.network.fail("POST /v1/agents/.*/archive", 403)
    evals.run("--out=r", code=6)
    assert (statuses(evals), len(evals.drafts)) == (["running"], 1)
    results = evals.project.read("r/results.json")
    evals.project.delete("evals/a.md")

    said = evals.project.ant("eval", "--resume=r", code=1).err

    assert f"no case of this eval is left to run; its sessions cost {money(spent(evals))}" in said
    assert (statuses(evals), evals.drafts, evals.project.read("r/results.json")) == (["idle"], [], results)


def test_a_folder_that_was_filled_after_the_question_is_refused(evals, monkeypatch):
    evals.case("a")
    monkeypatch.setattr(
        "ant_cli.cli.invocation.Invocation.confirm", lambda *_: evals.project.write("r/ant-eval.json", "{}")
    )
    assert "holds an earlier eval" in evals.project.ant("eval", "--out=r", code=1).err
    assert (evals.creates, evals.project.read("r/ant-eval.json")) == ([], "{}")


def test_a_huge_eval_is_priced_and_refused_without_listing_its_runs(evals):
    evals.project.write("evals/rows.jsonl", "".join(f'{{"id": {row}}}\n' for row in range(200)))
    evals.case("a", "Go {{id}}.", rows="rows.jsonl", runs=1000)
    assert evals.project.ant("eval", "--dry-run", "--format=json").json()["max_cost_cents"] == 20_000_000
    assert "the limit for one eval is 100,000" in evals.project.ant("eval", "--yes", code=1).err


def test_a_file_is_uploaded_once_for_all_runs(evals):
    evals.project.write("evals/data.csv", "a,b")
    evals.case("a", files=["data.csv"], runs=3)
    evals.run()
    assert len(evals.project.network.seen("POST /v1/files")) == 1
    assert [it["resources"][0]["mount_path"] for it in evals.creates] == ["/mnt/session/uploads/data.csv"] * 3
