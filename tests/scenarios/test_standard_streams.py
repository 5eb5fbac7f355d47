"""Output that cannot be written, and text in another encoding."""

import os

import pytest

needs_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


@needs_full_disk
@pytest.mark.parametrize("command", ["--version", "--help", "id lead", "plan --format=json"])
def test_stdout_on_a_full_disk_is_one_line_and_exit_1(team, command):
    with open("/dev/full", "w") as full:
        process = team.start(*command.split(), stdout=full)
    [line] = process.communicate()[1].splitlines()
    assert (process.returncode, "stdout could not be written" in line) == (1, True)


@needs_full_disk
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_an_apply_records_its_ids_though_its_output_is_on_a_full_disk(project, stream):
    project.agent("a")
    with open("/dev/full", "w") as full:
        process = project.start("apply", "--yes", ".", **{stream: full})
    assert "Traceback" not in str(process.communicate())
    assert process.returncode == 1
    project.assert_converged()


def test_a_pipe_gets_utf8_whatever_the_locale(team, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    team.replace("agents/reviewer.md", "Check", "確認")
    out, err = team.start("plan", "--debug", encoding="utf-8").communicate()
    assert ("確認" in out, "→ 200" in err) == (True, True)


@pytest.mark.parametrize(
    "command",
    [
        "run reader caf\udce9",
        "sessions create reader --title caf\udce9",
        "sessions show sesn_caf\udce9",
        "sessions list --agent agent_caf\udce9",
        "agents show caf\udce9",
        "import agent_caf\udce9",
    ],
)
def test_a_byte_that_is_not_utf8_is_an_error_and_nothing_is_sent(crew, command):
    crew.network.requests.clear()
    assert crew.ant(*command.split(), code=1).err.count("error: ") == 1
    assert crew.network.writes == []
