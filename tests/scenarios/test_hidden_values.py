"""No output shows a credential or a value from `!env`, and no plan hides what a resource may do."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.workspace import ASKING, MODEL, TOOLSET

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


def git(project, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false")
    subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True)


def become_fresh_checkout(project, *, with_history):
    shutil.rmtree(project.root / ".ant")
    if with_history:
        for command in (["init"], ["add", "."], ["commit", "-m", "Apply"]):
            git(project, *command)


@pytest.fixture
def base(project):
    project.agent("base")
    project.resource("environments/base.yaml", name="base")
    return project


@pytest.mark.parametrize("checkout", ["same", "cloned", "without history"])
def test_a_deleted_or_replaced_variable_s_value_is_in_no_plan(base, monkeypatch, checkout):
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
    if checkout != "same":
        become_fresh_checkout(base, with_history=checkout == "cloned")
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


@pytest.mark.parametrize("is_cloned", [False, True])
def test_a_value_that_was_written_out_is_shown_when_it_goes(project, monkeypatch, is_cloned):
    monkeypatch.setenv("NOTE", "hush hush")
    project.write("agents/a.yaml", served("https://old.example") + "description: !env NOTE")
    project.apply()
    if is_cloned:
        become_fresh_checkout(project, with_history=True)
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


def test_a_forced_pull_does_not_print_a_deleted_variable_s_value(project, monkeypatch):
    monkeypatch.setenv("HOST", "hush.example")
    project.write("environments/e.yaml", LIMITED % "a.example, !env HOST")
    project.apply()
    project.write("environments/e.yaml", LIMITED % "a.example")
    project.change_on_server("environments/e.yaml", description="Theirs.")
    said = project.ant("pull", "--force", "--dry-run").text
    assert ("Theirs." in said, "hush" in said) == (True, False)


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
