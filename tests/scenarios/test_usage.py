"""`ant usage`."""

import csv
import re

import pytest

from ant_cli.sessions.trace.spending import Grouping, Reading, Spending
from tests.support.workspace import MODEL, OFF, ONE_CALL, TOOLSET, roster


def cents(resource):
    return int(resource["usage"]["list_cost"]["amount"])


def rows(project, *flags):
    report = project.ant("usage", "--format=json", *flags).json()
    assert report["cost_cents"] == sum(row["cost_cents"] for row in report["rows"])
    return {row["name"]: (row["sessions"], row["cost_cents"]) for row in report["rows"]}


def test_each_grouping_adds_up_to_the_server_s_costs(project):
    project.agent("helper", model="claude-sonnet-5-5", tools=[TOOLSET])
    project.agent("lead", multiagent=roster("./helper.md", workflows=OFF))
    project.resource("environments/box.yaml", name="box")
    project.resource(
        "deployments/d.md", ONE_CALL, agent="../agents/helper.md", environment_id="../environments/box.yaml"
    )
    project.apply()
    ids = [project.ant("run", *how, "--format=json").json()["session_id"] for how in (["lead", "Go."], ["d"])]
    project.ant("sessions", "archive", ids[1])
    team, alone = (cents(project.call("GET", f"/v1/sessions/{session}")) for session in ids)
    threads = project.listed(f"sessions/{ids[0]}/threads")
    helped = sum(cents(thread) for thread in threads if thread["agent"]["name"] == "helper")
    assert 0 < helped < team

    assert rows(project) == {"lead": (1, team - helped), "helper": (2, alone + helped)}
    assert rows(project, "--by=model") == {
        MODEL: (1, team - helped),
        "claude-sonnet-5-5": (2, alone + helped),
    }
    project.network.requests.clear()
    assert rows(project, "--by=version") == {"lead v1": (1, team), "helper v1": (1, alone)}
    assert rows(project, "--by=deployment") == {"(none)": (1, team), "./deployments/d.md": (1, alone)}
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\d", day) for day in rows(project, "--by=day", "--since=1h"))
    assert rows(project, "--since=2999-01-01") == {}
    assert list(map(str, project.network.requests)) == ["GET /v1/sessions"] * 4
    assert re.search(r"helper +2 +[\d,]+ +\$\d\.\d\d +\$\d\.\d{3} +▇+\n", project.ant("usage").out)


def used(amount):
    return None if amount is None else {"output_tokens": 5, "list_cost": {"amount": str(amount)}}


def session(agent_id, amount, name="a"):
    return {"id": "sesn_1", "agent": {"id": agent_id, "name": name}, "usage": used(amount)}


def test_an_unknown_cost_is_not_zero_and_namesakes_stay_apart():
    spending = Spending(Grouping.AGENT, {})
    for each in (session("x", 7), session("x", None, name="earlier"), session("y", None)):
        spending.add(Reading(each, []))
    assert [(r.name, r.sessions, r.cents, r.sessions_without_cost) for r in spending.rows()] == [
        ("a (x)", 2, 7, 1),
        ("a (y)", 1, None, 1),
    ]
    assert [row.mean_cents for row in spending.rows()] == [7, None]


@pytest.mark.parametrize(("by", "released"), [(Grouping.AGENT, "a"), (Grouping.VERSION, "a v1")])
def test_the_drafts_of_an_agent_share_one_row(by, released):
    spending = Spending(by, {})
    for agent_id, amount, name in (("x", 7, "a"), ("y", 2, "a (draft mine)"), ("z", 3, "a (draft eval-1f)")):
        each = session(agent_id, amount, name)
        spending.add(Reading(each | {"agent": each["agent"] | {"version": 1}}, []))
    assert {r.name: (r.sessions, r.cents) for r in spending.rows()} == {
        released: (1, 7),
        "a (drafts)": (2, 5),
    }


def test_an_agent_s_versions_are_in_order_whatever_they_cost():
    spending = Spending(Grouping.VERSION, {})
    for name, version, amount in (("b", 10, 5), ("a", 3, 2), ("b", 9, 7), ("b", 2, 1)):
        agent = {"id": name, "name": name, "version": version}
        spending.add(Reading({"agent": agent, "usage": used(amount)}, []))
    assert [row.name for row in spending.rows()] == ["a v3", "b v2", "b v9", "b v10"]


@pytest.mark.parametrize(("child", "lead"), [(30, 70), (None, 60)])
def test_the_lead_is_never_charged_for_a_thread_of_unknown_cost(child, lead):
    spending = Spending(Grouping.AGENT, {})
    threads = [
        {"id": "t1", "parent_thread_id": None, "agent": {"id": "x", "name": "a"}, "usage": used(60)},
        {"id": "t2", "parent_thread_id": "t1", "agent": {"type": "advisor"}, "usage": used(child)},
    ]
    spending.add(Reading(session("x", 100), threads))
    assert {row.name: row.cents for row in spending.rows()} == {"a": lead, "advisor": child}
    assert spending.total.cents == 100


def test_an_eval_is_never_counted_as_real_use(project):
    project.agent("helper")
    project.agent("lead", multiagent=roster("./helper.md", workflows=OFF))
    project.resource("environments/box.yaml", name="box")
    project.resource("evals/a.md", "Go.", agent="../agents/lead.md", runs=1, checks=[{"cost": {"max": 1}}])
    project.apply()
    project.ant("run", "lead", "Go.")
    before = {by: rows(project, f"--by={by}") for by in Grouping}
    project.replace("agents/lead.md", "Work.", "Work well.")
    project.ant("eval", "--against=deployed", "--yes")

    for by, real in before.items():
        assert {n: row for n, row in rows(project, f"--by={by}").items() if "(evals)" not in n} == real
    assert rows(project)["lead (evals)"][0] == 2
    listed = project.ant("sessions", "list", "--format=json").json()
    assert [session["ant"]["trial"] for session in listed] == ["eval", "eval", None]
    assert project.ant("sessions", "list").out.count("(eval)") == 2


def test_a_turn_under_way_makes_the_sums_incomplete(crew):
    crew.play_at(100)
    crew.ant("sessions", "create", "reader", "Go.")
    result = crew.ant("usage")
    assert ("≥ $" in result.out, "incomplete" in result.err) == (True, True)
    assert crew.ant("usage", "--format=json").json()["rows"][0]["sessions_running"] == 1


def test_filters_choose_the_sessions_and_states_say_how_they_ended(crew):
    crew.resource(
        "deployments/d.md", ONE_CALL, agent="../agents/reader.md", environment_id="../environments/box.yaml"
    )
    crew.apply()
    crew.ant("run", "d")
    crew.ant("run", "reader", "[emulate: failure]", code=None)
    crew.ant("sessions", "archive", "last")
    crew.ant("sessions", "create", "caller", "Go.")
    newest, *_ = crew.listed("sessions")

    assert list(rows(crew, "--agent=caller")) == ["caller"]
    assert rows(crew, "--deployment=d")["reader"][0] == 1
    assert list(rows(crew, f"--until={newest['created_at']}")) == ["reader"]
    report = crew.ant("usage", "--states", "--format=json").json()
    reader, caller = sorted(report["rows"], key=lambda row: -row["sessions"])
    assert (reader["states"], caller["states"]) == ({"finished": 1, "failed": 1}, {"waiting": 1})
    assert report["states"] == reader["states"] | caller["states"]
    assert reader["mean_cost_cents"] == reader["cost_cents"] / 2
    assert "states" not in crew.ant("usage", "--format=json").json()
    assert re.search(r"WAITING +FAILED +FINISHED .*\nreader +2 +0 +1 +1 ", crew.ant("usage", "--states").out)
    for by in ("team", "metadata."):
        assert "metadata.KEY" in crew.ant("usage", f"--by={by}", code=1).err


def start(project, agent, **metadata):
    body = {"agent": project.id(f"agents/{agent}.md"), "environment_id": project.id("environments/box.yaml")}
    project.call("POST", "/v1/sessions", body | {"metadata": metadata})


def test_metadata_is_the_session_s_or_else_its_agent_s(crew):
    start(crew, "reader")
    for team in ("billing", "search"):
        crew.agent("reader", metadata={"team": team})
        crew.apply()
        start(crew, "reader")
        start(crew, "reader")
    start(crew, "reader", team="ads")
    start(crew, "caller")
    crew.network.requests.clear()

    found = {name: sessions for name, (sessions, _) in rows(crew, "--by=metadata.team").items()}

    assert found == {"billing": 2, "search": 3, "ads": 1, "(none)": 1}
    # Each version that ran, and each agent as it is now, once.
    assert sum("/v1/agents" in str(request) for request in crew.network.requests) == 6


def test_metadata_from_a_variable_is_not_shown(crew, monkeypatch):
    monkeypatch.setenv("TEAM", "a-secret-team")
    crew.replace("agents/reader.md", "model:", "metadata: {team: !env TEAM}\nmodel:")
    crew.apply()
    start(crew, "reader")
    for shape in ("text", "json", "csv"):
        shown = crew.ant("usage", "--by=metadata.team", f"--format={shape}").text
        assert ("!env TEAM" in shown, "a-secret-team" in shown) == (True, False)


def test_no_cell_of_the_csv_is_a_formula(crew):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\uff1d1"]
    texts = ['a,"b"', "a;=1", "café"]
    for team in (*formulas, *texts, "\t=1", "a\n=1"):
        start(crew, "reader", team=team)

    out = crew.ant("usage", "--by=metadata.team", "--states", "--format=csv").out

    table = list(csv.DictReader(out.splitlines()))
    assert {row["name"] for row in table} == {*(f"'{it}" for it in formulas), *texts, r"'\t=1", r"a\n=1"}
    assert {(row["sessions"], row["idle"]) for row in table} == {("1", "1")}
    assert not any(
        cell.startswith("=") for row in csv.reader(out.splitlines(), delimiter=";") for cell in row
    )
