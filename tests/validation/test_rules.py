import pytest

from ant_cli.problems import Severity
from ant_cli.validation import validate
from tests.support.workspace import REPOSITORY
from tests.validation.cases import ERRORS, NOTICES, VALID, WARNINGS, cron, team
from tests.validation.projects import agent, load, problems_in, wording

# Every project has an agent in Markdown. The folder of CI workflows has none.
SAMPLE_PROJECTS = sorted(path.name for path in REPOSITORY.glob("samples/*/") if any(path.rglob("*.md")))


@pytest.mark.parametrize("phrase", ERRORS)
def test_what_the_api_refuses_is_one_error(tmp_path, phrase):
    [problem] = problems_in(load(tmp_path, ERRORS[phrase]))

    assert phrase in wording(problem)
    assert problem.severity is Severity.ERROR


@pytest.mark.parametrize("phrase", WARNINGS)
def test_what_is_doubtful_or_may_be_new_is_one_warning(tmp_path, phrase):
    [problem] = problems_in(load(tmp_path, WARNINGS[phrase]))

    assert phrase in wording(problem)
    assert problem.severity is Severity.WARNING


@pytest.mark.parametrize("phrase", NOTICES)
def test_what_may_well_be_meant_is_one_notice(tmp_path, phrase):
    [problem] = problems_in(load(tmp_path, NOTICES[phrase]))

    assert phrase in wording(problem)
    assert problem.severity is Severity.NOTICE


@pytest.mark.parametrize("name", VALID)
def test_an_unusual_but_valid_project_has_no_problem(tmp_path, name):
    assert validate(load(tmp_path, VALID[name])) == {}


@pytest.mark.parametrize("sample", SAMPLE_PROJECTS)
def test_a_sample_has_no_problem(sample):
    resources = load(REPOSITORY / "samples" / sample, {})

    assert len(resources) >= 2
    assert validate(resources) == {}


def test_a_team_s_problem_belongs_to_the_agent_that_would_be_refused(tmp_path):
    files = team("./b.json") | agent("b", multiagent={"type": "multiagent_20261001"})

    assert list(validate(load(tmp_path, files))) == ["./agents/a.json"]


def test_every_problem_is_reported_in_order_where_it_was_written(tmp_path):
    files = {
        "agents/a.md": """\
            ---
            name: 7
            tools:
              - ../tools/shared.yaml
              - type: mcp_toolset
                mcp_server_name: docs
            ---
            """,
        "tools/shared.yaml": """\
            type: agent_toolset_20260401
            configs:
              - {name: bash, enabled: maybe}
            """,
        "skills/s/SKILL.md": "---\ndescription: Helps.\nname: S\n---\n",
    }

    places = [problem.location for problem in problems_in(load(tmp_path, files))]

    assert [f"{at.file.name}:{at.line}:{at.column}" for at in places] == [
        "SKILL.md:3:1",
        "a.md:1:1",
        "a.md:2:1",
        "a.md:6:5",
        "shared.yaml:3:18",
    ]


def test_a_subagent_with_no_tools_is_known_by_its_folder(tmp_path):
    files = {".claude/agents/helper.md": "---\nname: helper\ncolor: red\n---\nHelp.\n"}

    [problem] = problems_in(load(tmp_path, files))

    assert "Claude Code subagent" in problem.message


@pytest.mark.parametrize(
    ("name", "severity", "phrase"),
    [
        ("Europe/Londn", Severity.ERROR, "did you mean `Europe/London`?"),
        ("europe/london", Severity.ERROR, "did you mean `Europe/London`?"),
        ("Tokyo", Severity.ERROR, "did you mean `Asia/Tokyo`?"),
        ("Mars/Olympus", Severity.ERROR, "use an IANA name"),
        ("+01:00", Severity.ERROR, "use an IANA name"),
        ("Europe/../../etc/passwd", Severity.ERROR, "use an IANA name"),
        ("Europe/Newtown", Severity.WARNING, "list of time zones"),
    ],
)
def test_an_unknown_time_zone_is_refused_unless_it_may_be_new(tmp_path, name, severity, phrase):
    [problem] = problems_in(load(tmp_path, cron(timezone=name)))

    assert problem.severity is severity
    assert phrase in wording(problem)


@pytest.mark.parametrize("days", ["L * *", "LW * *", "L/2 * *", "15W * *", "* * 5L", "* * 1#2", "? * 1"])
def test_extensions_of_cron_are_refused(tmp_path, days):
    [problem] = problems_in(load(tmp_path, cron(f"0 9 {days}")))

    assert problem.severity is Severity.ERROR
    assert "uses L, W, # or ?" in problem.message
