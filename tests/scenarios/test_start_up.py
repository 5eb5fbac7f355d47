"""What the quick commands must not import. How long they take is measured in benchmarks/."""

import subprocess

import pytest

# Any of these costs more than a tenth of a small apply, or belongs to another command.
NOT_FOR_AN_APPLY = {
    *("pydantic", "pygments", "starlette", "uvicorn", "sqlite3", "msgspec", "rich.progress", "rich.table"),
    *(f"ant_cli.{name}" for name in ("emulator", "sessions", "editing", "evals")),
}


@pytest.fixture
def run(team, monkeypatch):
    """The modules that a real process imports, in order."""
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")

    def run(*arguments):
        process = team.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        log = process.communicate()[1]
        assert process.returncode == 0, log
        return [line.rpartition("|")[2].strip() for line in log.splitlines()]

    return run


def test_id_loads_no_parser_no_client_and_no_file(run):
    imported = set(run("id", "lead"))
    assert "ant_cli.project.lockfile" in imported
    assert imported & {"click", "httpx", "yaml", "rich", "asyncio", *NOT_FOR_AN_APPLY} == set()


@pytest.mark.parametrize("command", [("apply", "--yes", "."), ("plan", "--format", "json")])
def test_an_apply_or_a_plan_loads_nothing_of_other_commands(team, run, command):
    team.agent("reviewer", "Check the tests too.")
    imported = run(*command)
    assert set(imported) & NOT_FOR_AN_APPLY == set()
    # httpx imports httpcore for the first request. What only prints or writes can wait until that has left.
    before_any_request = set(imported[: imported.index("httpcore")])
    assert before_any_request & {"rich.console", "filelock", "ant_cli.reconcile.execute"} == set()


def test_values_that_need_converting_are_still_checked(project):
    assert "--concurrency" in project.ant("plan", "--concurrency", "0", code=1).err
    assert "--by" in project.ant("usage", "--by", "colour", code=1).err
    assert "Missing argument" in project.ant("mv", code=1).err
