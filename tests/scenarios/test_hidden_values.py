"""No output shows a credential or a value from `!env`, and no plan hides what a resource may do."""

import json
import re
import shutil
import sys
import tracemalloc

import pytest

from ant_cli.redaction import Secrets, mask_credentials, mask_text
from ant_cli.views.deployments import run_row
from tests.support.workspace import ASKING, MODEL, ONE_CALL, REPOSITORY, TOOLSET

MCP = "tools: [{type: mcp_toolset, mcp_server_name: docs}]\n"
AGENT = f"model: {MODEL}\n"
LIMITED = "config: {type: cloud, networking: {type: limited, allowed_hosts: [%s]}}\n"
DEPLOYMENT = (
    "agent: ../agents/base.md\nenvironment_id: ../environments/base.yaml\n"
    "initial_events: [{type: user.message, content: [{type: text, text: Go.}]}]\n"
)


def served(url):
    return f"{AGENT}{MCP}mcp_servers: [{{type: url, name: docs, url: {url}}}]\n"


def built_in(members):
    return f"{AGENT}tools: [{{type: {TOOLSET['type']}, {members}}}]"


def blocking(domains):
    return built_in(f"configs: [{{name: web_fetch, blocked_domains: [{domains}]}}]")


def budget(cents):
    return f"{DEPLOYMENT}budget: {{type: limit, max_list_cost: {{amount: {cents}, currency: USD}}}}\n"


def repository(url):
    return f"{DEPLOYMENT}resources: [{{type: github_repository, url: {url}, authorization_token: t}}]\n"


def plans(project):
    return "".join(project.ant("plan", ".", "-v", f"--format={f}").text for f in ("text", "json", "markdown"))


@pytest.fixture
def base(project):
    project.agent("base")
    project.resource("environments/base.yaml", name="base")
    return project


def test_a_deleted_or_replaced_variable_s_value_is_in_no_plan(base, monkeypatch):
    files = {
        "agents/deleted.yaml": (served("!env URL"), AGENT),
        "agents/replaced.yaml": (served("!env URL"), served("https://open.example")),
        "agents/described.yaml": (f"{AGENT}description: !env HOST\nsystem: !env URL", AGENT),
        "agents/labelled.yaml": (f"{AGENT}metadata: {{id: !env HOST}}", f"{AGENT}metadata: {{id: open}}"),
        "agents/unblocked.yaml": (blocking("!env HOST, a.example"), blocking("a.example")),
        "environments/host.yaml": (LIMITED % "a.example, !env HOST", LIMITED % "a.example"),
        "environments/opened.yaml": (LIMITED % "!env HOST", "config: {type: cloud}"),
        "deployments/repository.yaml": (repository("!env REPO"), DEPLOYMENT),
        "deployments/budget.yaml": (budget("!env CENTS"), budget('"990000"')),
    }
    values = {
        "URL": "https://a.example/hush",
        "HOST": "Hush.example",
        "REPO": "https://github.com/acme/hush",
        "CENTS": "77700",
    }
    with monkeypatch.context() as environment:
        for name, value in values.items():
            environment.setenv(name, value)
        for name, (before, _) in files.items():
            base.write(name, before)
        created = base.apply(".", "-v").text
    shutil.rmtree(base.root / ".ant")
    for name, (_, after) in files.items():
        base.write(name, after)

    shown = created + plans(base) + base.apply().text
    for name in ("deleted", "replaced", "described", "unblocked"):
        shown += base.ant("agents", "diff", name).text + base.ant("agents", "show", name, "--version=1").text
        shown += base.ant("agents", "versions", name, "--format=json").text

    assert re.findall(r".*(?:hush|\b777).*", shown, re.I) == []
    assert "url: *** → https://open.example" in shown
    assert "a run's budget rises to $9,900.00" in shown
    assert "web_fetch may now reach ***" in shown


def test_a_value_that_was_written_out_is_shown_when_it_goes(project, monkeypatch):
    monkeypatch.setenv("NOTE", "hush hush")
    project.write("agents/a.yaml", served("https://old.example") + "description: !env NOTE")
    project.apply()
    shutil.rmtree(project.root / ".ant")
    project.replace("agents/a.yaml", "old.example", "new.example")
    assert "url: https://old.example → https://new.example" in project.plan().out


def test_a_pull_conflict_hides_a_deleted_variable_s_value(project, monkeypatch):
    monkeypatch.setenv("URL", "https://a.example/hush")
    project.write("agents/a.yaml", served("!env URL"))
    project.apply()
    project.write("agents/a.yaml", AGENT)
    project.change_on_server("agents/a.yaml", description="Theirs.")
    said = project.ant("pull", code=1).text
    assert ("mcp_servers[docs]" in said, "hush" in said) == (True, False)


def test_a_forced_pull_neither_prints_nor_writes_a_deleted_variable_s_value(project, monkeypatch):
    monkeypatch.setenv("HOST", "hush.example")
    project.write("environments/e.yaml", LIMITED % "a.example, !env HOST")
    project.apply()
    project.write("environments/e.yaml", LIMITED % "a.example")
    project.change_on_server("environments/e.yaml", description="Theirs.")
    pulled = project.ant("pull", "--force")
    for text in (pulled.text, project.read("environments/e.yaml")):
        assert ("Theirs." in text, "hush" in text) == (True, False)
    assert "may have come from `!env`" in pulled.err
    assert project.apply().rows("updated") == ["./environments/e.yaml"]
    assert project.stored("environments/e.yaml")["config"]["networking"]["allowed_hosts"] == ["a.example"]


def test_a_forced_pull_keeps_the_text_that_replaced_a_variable(project, monkeypatch):
    monkeypatch.setenv("NOTE", "hush-hush")
    project.write("environments/e.yaml", "name: e\ndescription: !env NOTE\n")
    project.apply()
    project.write("environments/e.yaml", "name: e\ndescription: Ours.\n")
    project.change_on_server("environments/e.yaml", name="theirs")
    project.ant("pull", "--force")
    assert project.read("environments/e.yaml") == "name: theirs\ndescription: Ours.\n"


def test_a_draft_s_copy_that_holds_a_variable_s_value_is_not_imported(project, monkeypatch):
    monkeypatch.setenv("NOTE", "hush-hush")
    project.write("agents/a.yaml", f"model: {MODEL}\ndescription: !env NOTE\n")
    project.ant("drafts", "push", "agents/a.yaml")
    [copy] = project.listed("agents")
    assert "`!env`" in project.ant("import", copy["id"], code=1).err
    assert [path.name for path in (project.root / "agents").iterdir()] == ["a.yaml"]


@pytest.mark.parametrize(
    ("name", "text", "narrow", "wide", "said"),
    [
        ("deployments", budget("!env X"), "51200", "5120000", "budget rises to the amount in !env X"),
        (
            "agents",
            built_in("default_config: {permission_policy: {type: !env X}}"),
            "always_ask",
            "auto",
            "when the server judges it safe",
        ),
    ],
    ids=["budget", "policy"],
)
def test_a_variable_s_value_decides_whether_access_widens(base, monkeypatch, name, text, narrow, wide, said):
    base.write(f"{name}/x.yaml", text)
    monkeypatch.setenv("X", narrow)
    base.apply()
    monkeypatch.setenv("X", wide)
    shown = plans(base)
    assert (shown.count(said), re.search(r"\b512|51,2", shown)) == (3, None)
    base.apply()
    monkeypatch.setenv("X", narrow)
    assert "widens" not in base.plan().out


def test_a_url_s_credentials_are_in_no_output(base):
    url = "https://bot:hunter2@x@mcp.example/mcp?key=hunter2"
    base.write("agents/a.yaml", served(f'"{url}"'))
    base.resource("vaults/keys.yaml", display_name="Keys")
    shown = base.apply(".", "--debug").text
    session = base.ant("sessions", "create", "a").out.strip()
    servers = [{"type": "url", "name": "docs", "url": f"{url}2"}]
    base.call("POST", f"/v1/sessions/{session}", {"agent": {"mcp_servers": servers}})
    for command in (
        "agents list",
        "agents show a",
        "agents versions a",
        "sessions list",
        "sessions create a",
        f"sessions show {session}",
        f"sessions events {session}",
        f"sessions trace {session}",
        f"threads list {session}",
        f"vaults set-credential keys --mcp-server={url}",
        "vaults credentials keys",
        f"sessions archive {session}",
    ):
        shown += base.ant(*command.split(), "--format=json", "--debug", stdin="secret").text
    shown += base.ant("sessions", "tail", session, "--format=jsonl", "--timeout=0.2", code=None).text
    export = base.ant("sessions", "export", session).out

    assert re.findall(".{0,60}hunter2", shown + export) == []
    described = json.loads(export.splitlines()[1])["session"]
    assert described["agent"]["mcp_servers"][0]["url"] == "https://***@mcp.example/mcp?key=***"


def test_a_variable_s_value_is_not_in_the_copies_that_the_server_makes(base, monkeypatch):
    monkeypatch.setenv("URL", "https://a.example/hush")
    monkeypatch.setenv("NOTE", "very hush")
    base.write("agents/a.yaml", served("!env URL") + "description: !env NOTE")
    base.write("deployments/d.yaml", f"{DEPLOYMENT}metadata: {{note: !env NOTE}}")
    base.resource("vaults/keys.yaml", display_name="Keys")
    base.apply()
    shown = base.ant("run", "a", "Go.", "--save=saved.jsonl", code=4).text + base.read("saved.jsonl")
    shown += base.ant(
        "vaults", "set-credential", "keys", "--mcp-server=docs", "--format=json", stdin="x"
    ).text
    for command in ("sessions list", "sessions show last", "threads list last", "deployments list"):
        shown += base.ant(*command.split(), "--format=json").text
    shown += base.ant("sessions", "export", "last").text + base.ant("vaults", "credentials", "keys").text

    assert (re.findall(".{0,60}hush", shown), '"url": "!env URL"' in shown) == ([], True)

    monkeypatch.delenv("URL")
    unset = base.ant("sessions", "export", "last").out + base.ant("sessions", "list", "--format=json").out
    assert ("hush" in unset, '"url": "***"' in unset) == (False, True)


def test_a_create_says_all_that_it_grants(base):
    custom = {"type": "custom", "name": "refund", "description": "Pays. " * 30}
    mcp = {"type": "mcp_toolset", "mcp_server_name": "docs", "configs": [{"name": "drop", "enabled": False}]}
    members = [f"member-number-{number}" for number in range(6)]
    for member in members:
        base.agent(member)
    base.agent(
        "a",
        tools=[ASKING, custom | {"input_schema": {"type": "object"}}, mcp],
        mcp_servers=[{"type": "url", "name": "docs", "url": f"https://docs.example/{'long/' * 20}end"}],
        multiagent={"type": "coordinator", "agents": [f"./{member}.md" for member in members]},
    )
    base.write("environments/e.yaml", LIMITED % ", ".join(f"host-{n}.example" for n in range(12)))
    base.write("deployments/d.yaml", DEPLOYMENT + "resources: [../memory_stores/m.yaml]")
    base.resource("memory_stores/m.yaml", name="m")

    plan = base.plan(".").out

    for said in (
        "with approval (always_ask): bash; the other tools of MCP server docs\n",
        "without asking (always_allow): custom tool refund\n",
        "drop of MCP server docs\n",
        "long/end",
        "./agents/member-number-5.md",
        "host-11.example",
        "networking: unrestricted",
        "access: read_write",
        "budget: none",
    ):
        assert said in plan
    assert "…" not in plan


@pytest.mark.parametrize("since", ["rotated", "unset", "deleted"])
@pytest.mark.parametrize("flags", [(), ("--draft",)])
def test_an_old_session_shows_no_value_that_a_field_once_had(base, monkeypatch, since, flags):
    monkeypatch.setenv("URL", "https://a.example/hush")
    monkeypatch.setenv("NOTE", "very hush")
    base.write("agents/a.yaml", served("!env URL") + "description: !env NOTE\n")
    base.apply()
    base.write("agents/a.yaml", base.read("agents/a.yaml") + "system: Open words.")
    if not flags:
        base.apply()
    session = base.ant("sessions", "create", "a", *flags).out.strip()
    for name in ("URL", "NOTE"):
        monkeypatch.setenv(name, "https://b.example/new" if since == "rotated" else "")
    if since == "deleted":
        base.write("agents/a.yaml", AGENT)
        base.apply()
    shutil.rmtree(base.root / ".ant")

    commands = (f"sessions show {session}", f"threads list {session}", "sessions list", "agents list")
    shown = [base.ant(*command.split(), "--format=json").out for command in commands]
    shown.append(base.ant("sessions", "export", session).out)

    assert "hush" not in "".join(shown)
    agent = json.loads(shown[0])["agent"]
    assert (agent["description"], agent["system"]) == ("***", "Open words.")


def test_a_secret_that_an_agent_repeats_is_in_no_output(base, monkeypatch):
    monkeypatch.setenv("NOTE", "very hush")
    base.write("agents/a.yaml", f"{AGENT}description: !env NOTE")
    base.apply()
    shown = base.ant("run", "a", "Say very hush and the-test-key.", "--save=saved.jsonl").text
    shown += base.read("saved.jsonl") + base.ant("sessions", "resume", "last", "--format=json").text
    for command in ("tail", "tail --format=jsonl", "events", "export", "trace --format=html"):
        shown += base.ant("sessions", *command.split(), "last").text
    shown += base.ant("sessions", "list", "--grep=Say").text
    assert re.findall(".{0,60}(?:hush|the-test-key)", shown) == []
    assert "Say *** and ***." in shown


def test_a_released_lockfile_gains_its_list_only_where_a_file_has_a_variable(project, monkeypatch):
    monkeypatch.setenv("NOTE", "very hush")
    shutil.copytree(REPOSITORY / "tests/data/env-project-v1", project.root, dirs_exist_ok=True)
    released = json.loads(project.read(".ant/local-lock.json"))
    assert project.apply("--local").out.startswith("No changes.")
    released["resources"]["./agents/secret.yaml"]["env_fields"] = ["description"]
    assert json.loads(project.read(".ant/local-lock.json")) == released


def test_a_project_with_no_variable_shows_its_old_values_in_a_fresh_checkout(project):
    project.agent("a", description="Before.")
    project.apply()
    shutil.rmtree(project.root / ".ant")
    project.agent("a", description="After.")
    assert "Before." in project.apply().out
    assert "env_fields" not in project.read("claude-lock.json")


def test_a_tool_s_command_gets_nothing_to_authenticate_with(crew, monkeypatch):
    names = ["ANTHROPIC_X", "GH_TOKEN", "GITHUB_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ORDERS_TOKEN"]
    for name in names:
        monkeypatch.setenv(name, "held")
    crew.write("tool.py", f"import os; open('got', 'w').write(str([n for n in {names} if n in os.environ]))")
    crew.ant("run", "caller", "Go. [emulate: steps=1]", f"--tool=lookup={sys.executable} tool.py")
    assert crew.read("got") == "['ORDERS_TOKEN']"


@pytest.mark.parametrize("mask", [mask_credentials, mask_text])
def test_masking_a_long_word_takes_little_memory(mask):
    text = "http://h:" + "a" * 2_000_000
    tracemalloc.start()
    masked, peak = mask(text), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert masked == text
    assert peak < 5 * len(text)


def test_a_secret_in_a_tool_s_error_or_a_session_s_title_is_not_shown(crew, monkeypatch):
    monkeypatch.setenv("DSN", "very-hush")
    crew.replace("agents/caller.md", "model:", "description: !env DSN\nmodel:")
    crew.apply()
    tool = "--tool=lookup=sh -c 'echo no route to $DSN >&2; exit 1'"

    ran = crew.ant("run", "caller", ONE_CALL, tool, "--title=About very-hush").text
    listed = crew.ant("sessions", "list").text

    assert ("exited with 1: no route to ***" in ran, "About " in listed) == (True, True)
    assert "very-hush" not in ran + listed


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_model_and_a_schedule_from_variables_are_in_no_output(base, monkeypatch, is_rotated):
    monkeypatch.setenv("MODEL", "claude-sonnet-4-6")
    monkeypatch.setenv("CRON", "17 3 * * *")
    base.write("agents/a.yaml", "model: !env MODEL")
    base.write(
        "deployments/d.yaml", DEPLOYMENT + "schedule: {type: cron, expression: !env CRON, timezone: UTC}"
    )
    base.apply()
    base.ant("run", "a", "Go.")
    if is_rotated:
        monkeypatch.setenv("MODEL", "claude-haiku-4-5")
        monkeypatch.setenv("CRON", "0 0 * * *")

    commands = ("agents list", "agents show a", "deployments list", "usage --by model", "sessions show last")
    shown = base.ant("sessions", "export", "last").text
    for command in (*commands, "threads show last a"):
        shown += "".join(base.ant(*command.split(), f"--format={form}").text for form in ("text", "json"))

    assert re.findall(r".{0,60}(?:sonnet|17 3 )", shown) == []
    assert (MODEL in shown, "!env MODEL" in shown) == (True, not is_rotated)


def test_a_label_from_a_variable_is_secret_whatever_its_key(base, monkeypatch):
    monkeypatch.setenv("CUSTOMER", "hush-hush")
    base.write("agents/a.yaml", f"{AGENT}metadata: {{customer_id: !env CUSTOMER}}")
    base.apply()
    assert "Say ***." in base.ant("run", "a", "Say hush-hush.").out


def test_a_blocked_prune_hides_a_name_from_a_variable(base, monkeypatch):
    monkeypatch.setenv("NAME", "hush-hush")
    base.write("agents/a.yaml", f"{AGENT}name: !env NAME")
    base.apply()
    base.change_on_server("agents/a.yaml", description="Theirs.")
    base.delete("agents/a.yaml")
    assert '("***"), which is not as it was recorded' in base.plan("--prune").text


def test_the_row_of_a_run_that_never_started_hides_a_secret_in_its_error():
    run = {"error": {"type": "unknown_error", "message": "no route to hush-hush"}, "ant": {"state": "failed"}}
    said, _ = run_row(Secrets().including("hush-hush"), run, {})[-1]
    assert "no route to ***" in said
