"""The official program's commands, with scripts standing in for the programs called `ant`."""

import os
import signal
import subprocess
import sys

import pytest

from ant_cli.cli.official import OUR_COMMANDS, official_command
from scripts.generate_reference import commands

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")

OFFICIAL = 'printf "%s\\n" "$@"; read -r line; echo "read $line" >&2; exit 42'
APACHE = 'ANT_HOME=/usr/share/ant; echo "Buildfile: build.xml does not exist!"'
COPY = "# from ant_cli.__main__ import run\necho copy"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Adds a program called `ant` to the end of a PATH that starts empty."""
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))

    def install(folder, script):
        program = tmp_path / folder / "ant"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{program.parent}")
        return program

    return install


@pytest.fixture
def shim(monkeypatch):
    """A script that leads back to this program, and does not look it."""
    monkeypatch.setenv("MODULE", "ant_cli")
    return f'"{sys.executable}" -m "$MODULE" "$@"'


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("auth login", "auth login"),
        ("beta:sessions:events send --session-id s", "beta:sessions:events send"),
        ("messages:batches --help", "messages:batches"),
        ("help auth", "auth"),
        ("--help beta:agents", "beta:agents"),
        ("--profile apply --debug --format=yaml models list", "models list"),
        ("--transform id -r beta:agents --api-key secret list", "beta:agents list"),
        ("--flag-of-a-later-release value profile list", "profile list"),
        ("--profile auth apply", ""),
        ("--debug apply models", ""),
        ("--debug aply auth", ""),
        ("help apply", ""),
        ("--profile", ""),
    ],
)
def test_whose_command_it_is(line, command):
    assert official_command(line.split(), ["apply", "id"]) == command.split()


def test_arguments_streams_and_exit_code_pass_by_every_other_ant(project, install, shim):
    for folder, script in {"apache": APACHE, "copy": COPY, "shim": shim, "official": OFFICIAL}.items():
        install(folder, script)
    arguments = ["--format", "yaml", "beta:agents", "create", "--name", "two  words", "", "*", "--help"]
    process = project.start(*arguments, stdin=subprocess.PIPE)
    assert process.communicate("a body\n") == ("\n".join(arguments) + "\n", "read a body\n")
    assert (process.returncode, project.network.requests) == (42, [])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGPIPE])
def test_signals_reach_the_program_that_the_variable_names(project, install, monkeypatch, number):
    install("first", "exit 1")
    monkeypatch.setenv("ANT_OFFICIAL", str(install("named", "echo ready; read -r line")))
    with project.start("auth", "login", stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait() == -number


def test_shims_that_lead_back_here_do_not_loop(project, install, shim):
    install("one", shim)
    install("two", f"exec {shim} --debug")
    process = project.start("auth", "status")
    assert "was not found" in process.communicate()[1]
    assert process.returncode == 1


def test_what_the_official_program_starts_can_reach_it_again(project, install, shim):
    install("official", f'if [ "$1" = beta:worker ]; then set -- models list; {shim}; else echo "$1"; fi')
    assert project.start("beta:worker").communicate() == ("models\n", "")


@pytest.fixture
def refused(project, monkeypatch):
    monkeypatch.setattr(os, "execve", lambda program, *_: pytest.fail(f"{program} was run"))

    def refused(line):
        result = project.ant(*line.split(), code=1)
        assert result.out == ""
        return result.err

    return refused


@pytest.mark.parametrize("line", ["--local beta:agents list", "beta:agents list --local"])
def test_local_is_refused(refused, install, line):
    install("official", OFFICIAL)
    assert "use `ant agents list --local`" in refused(line)


def test_without_the_program_our_own_command_is_named(refused, install, monkeypatch):
    install("apache", APACHE)
    monkeypatch.setenv("PATH", os.environ["PATH"] + f"{os.pathsep}../relative")
    program = install("relative", OFFICIAL)
    monkeypatch.setenv("PATH", os.environ["PATH"].removesuffix(f"{os.pathsep}{program.parent}"))
    assert "use `ant sessions create`, or install" in refused("beta:sessions create --agent a")
    assert "ANTHROPIC_API_KEY" in refused("auth status")


@pytest.mark.parametrize(
    ("script", "said"), [(APACHE, "is Apache Ant"), (COPY, "is this program"), (None, "not a program")]
)
def test_a_wrong_variable_is_an_error(refused, install, monkeypatch, script, said):
    install("official", OFFICIAL)
    monkeypatch.setenv("ANT_OFFICIAL", str(install("named", script)) if script else "missing")
    assert said in refused("auth status")


def test_every_command_that_is_named_instead_exists():
    assert {f"ant {command}" for command in OUR_COMMANDS.values()} <= dict(commands()).keys()


def test_help_is_a_command_too(project):
    assert project.ant("help", "sessions", "list").out == project.ant("sessions", "list", "--help").out
    assert project.ant("help", "run", "lead", "--title").out == project.ant("run", "--help").out


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("rnu", "run"),
        ("sessions lsit", "list"),
        ("plan --forc", "--force"),
        ("whoami", None),
        ("deploy", None),
        ("sessions restart", None),
        ("apply --file x", None),
        ("plan --output x", None),
    ],
)
def test_only_a_near_miss_gets_a_suggestion(refused, line, meant):
    assert refused(line).splitlines()[0].partition(" Did you mean ")[2] == (f"{meant!r}?" if meant else "")


@pytest.mark.parametrize("line", ["rollback", "agents rollback", "promote"])
def test_a_release_step_that_is_no_command_leads_to_apply(refused, line):
    assert "run `ant apply`" in refused(line)
