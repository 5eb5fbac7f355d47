"""Several teams keep their agents in one repository."""

import pytest

from ant_cli.kinds import ENVIRONMENT
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import nearest_environments
from tests.support.workspace import MODEL, ONE_CALL


def add_team(project, team):
    project.resource(f"teams/{team}/agents/lead.md", "Work.", name=f"{team}-lead", model=MODEL)
    project.resource(f"teams/{team}/environments/box.yaml", name=f"{team}-box")
    checks = [{"cost": {"max": 5}}]
    project.resource(f"teams/{team}/evals/cheap.md", ONE_CALL, agent="../agents/lead.md", checks=checks)


@pytest.fixture
def company(project):
    add_team(project, "a")
    add_team(project, "b")
    project.apply()
    return project


def environment_names(project):
    sessions = project.listed("sessions")
    return {project.call("GET", f"/v1/environments/{it['environment_id']}")["name"] for it in sessions}


@pytest.mark.parametrize(
    ("agent", "nearest", "others"),
    [
        ("a/agents/x.md", ["a/environments/e.yaml"], ["b/environments/e.yaml", "environments/e.yaml"]),
        ("t/c/agents/x.md", ["environments/e.yaml"], ["t/a/environments/e.yaml"]),
        ("agents/x.md", ["environments/e.yaml"], ["t/a/environments/e.yaml"]),
        ("a/agents/x.md", ["a/infra/environment.yaml"], ["environments/e.yaml"]),
        ("a/agents/x/agent.md", ["a/environments/e.yaml"], ["a/agents/y/environment.yaml"]),
        ("a/x.md", ["a/environment.yaml"], ["a/environments/e.yaml"]),
        ("t/c/agents/x.md", ["t/a/environments/e.yaml", "t/b/environments/e.yaml"], []),
        ("a/agents/x.md", ["a/environments/e.yaml", "a/environments/f.yaml"], ["environments/e.yaml"]),
    ],
)
def test_which_environment_is_nearest(agent, nearest, others):
    entries = {f"./{key}": Entry(ENVIRONMENT, key) for key in (*others, *nearest)}

    assert nearest_environments(f"./{agent}", entries) == [f"./{key}" for key in nearest]


def test_a_run_takes_its_own_team_s_environment(company):
    company.ant("run", "b-lead", ONE_CALL)

    assert environment_names(company) == {"b-box"}


def test_a_new_team_s_draft_takes_the_environment_that_is_new_with_it(company):
    add_team(company, "c")

    company.ant("run", "c-lead", ONE_CALL, "--draft", "--draft-name=mine")

    assert environment_names(company) == {"c-box (draft mine)"}


def test_eval_runs_every_case_that_validate_finds(company):
    checks = [{"cost": {"max": 5}}]
    company.resource("evals/top.md", ONE_CALL, agent="../teams/a/agents/lead.md", checks=checks)
    assert "3 cases" in company.ant("validate").text

    results = company.ant("eval", "--deployed", "--yes", "--runs=1", "--format=json", cwd="teams/a").json()

    assert len(results["cases"]) == 3
    assert environment_names(company) == {"a-box", "b-box"}


@pytest.mark.parametrize(
    "command",
    [
        "id lead",
        "run lead Go",
        "run lead Go --draft",
        "mv lead x.md",
        "pull lead",
        "agents show lead",
        "sessions list --agent lead",
    ],
)
def test_a_name_that_fits_several_files_lists_them(company, command):
    err = company.ant(*command.split(), code=1).err

    assert "./teams/a/agents/lead.md, ./teams/b/agents/lead.md" in err


def test_one_file_s_name_and_another_s_name_field_are_ambiguous_too(company):
    company.agent("a-lead", name="other")
    assert "any of 2 files" in company.ant("run", "a-lead", "Go", "--draft", code=1).err

    company.apply()
    assert "any of 2 files" in company.ant("id", "a-lead", code=1).err


def test_two_agents_with_one_name_draw_a_warning(company):
    company.replace("teams/b/agents/lead.md", "b-lead", "a-lead")

    said = "./teams/b/agents/lead.md has the same name as ./teams/a/agents/lead.md"
    for command in ("validate", "plan"):
        assert said in company.ant(command).text
