"""Handing the official program its own commands, which our being installed as `ant` would otherwise hide."""

import os
import re
import shutil
import signal
from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import NoReturn

from ant_cli.ops.options import Options
from ant_cli.problems import Failure, failure

# What comes before the first colon, as in `auth`, `messages:batches` and `beta:sessions:events`.
_COMMANDS = {
    *("auth", "profile", "beta", "messages", "models", "completions", "files", "skills", "organization"),
    *("user-profiles", "@completion", "@manpages", "__complete"),
}
_FLAGS_WITH_VALUES = {
    *("--format", "--api-key", "--auth-token", "--format-error", "--transform", "--transform-error"),
    *(f"--{field.name.replace('_', '-')}" for field in fields(Options) if field.default is not False),
}
_SWITCHES = {"--local", "--debug", "--help", "-h", "--raw-output", "-r"}

# An official command, and ours for the same job.
OUR_COMMANDS = {
    **{
        f"beta:{kind} {verb}": "apply"
        for kind in ("agents", "environments", "skills", "vaults", "memory-stores", "deployments")
        for verb in ("create", "update")
    },
    **{
        f"beta:{theirs} {verb}": f"{ours} {'show' if verb == 'retrieve' else verb}"
        for theirs, ours, verbs in (
            ("agents", "agents", ("list", "retrieve")),
            ("sessions", "sessions", ("create", "list", "retrieve", "archive", "delete")),
            ("sessions:threads", "threads", ("list", "retrieve", "archive")),
            ("deployments", "deployments", ("list", "pause", "unpause")),
            ("memory-stores:memories", "memories", ("list", "retrieve")),
        )
        for verb in verbs
    },
    "beta:agents:versions list": "agents versions",
    "beta:deployment-runs list": "deployments runs",
    "beta:deployments run": "run",
    "beta:memory-stores:memories create": "memories push",
    "beta:memory-stores:memories update": "memories push",
    "beta:sessions connect": "sessions tail",
    "beta:sessions:events list": "sessions events",
    "beta:sessions:events send": "sessions send",
    "beta:sessions:events stream": "sessions tail",
    "beta:sessions:threads:events list": "threads events",
    "beta:sessions:threads:events stream": "threads tail",
    "beta:skills:versions create": "apply",
    "beta:vaults:credentials archive": "vaults remove-credential",
    "beta:vaults:credentials create": "vaults set-credential",
    "beta:vaults:credentials delete": "vaults remove-credential",
    "beta:vaults:credentials list": "vaults credentials",
    "beta:vaults:credentials update": "vaults set-credential",
}

# What gives away the launchers of other programs called `ant`. The official one is a large binary.
_IMPOSTORS = {
    "this program": re.compile(rb"ant_cli\.__main__|-m ant_cli\b|PYENV_ROOT|asdf-plugin: python "),
    "Apache Ant": re.compile(
        rb"ANT_HOME|JAVA_HOME|org\.apache\.tools\.ant|apache-ant|Apache Ant|asdf-plugin: ant "
    ),
}
_LARGEST_LAUNCHER = 2**20
# A shim can hide where it leads. If that is back here, this holds the command and the programs tried for it.
_TRIED = "ANT_HANDED_OFF"


def official_command(arguments: Sequence[str], ours: Collection[str]) -> list[str]:
    """The command and its verb, if it is the official program's. Flags, or `help`, may stand before it."""
    words, may_be_value = iter(arguments), False
    for word in words:
        if word in _FLAGS_WITH_VALUES:
            next(words, None)
        elif word in ours:
            break
        elif word.partition(":")[0] in _COMMANDS:
            return [word, *_verb(list(words))]
        elif not (word.startswith("-") or word == "help" or may_be_value):
            break
        may_be_value = word.startswith("-") and not ("=" in word or word in _SWITCHES | _FLAGS_WITH_VALUES)
    return []


def _verb(words: list[str]) -> list[str]:
    """Never a flag's value, which may be a secret."""
    while words and words[0].startswith("-"):
        words = words[1 if "=" in words[0] or words[0] in _SWITCHES else 2 :]
    return words[:1]


def hand_off(command: list[str], arguments: Sequence[str]) -> NoReturn:
    """Becomes the official program, so that its streams, signals and exit code are the caller's own."""
    if any(word.partition("=")[0] == "--local" for word in arguments):
        reason = "so --local cannot keep it from the hosted API"
        raise _refusal(command, reason, "drop --local to reach the hosted API", "--local")
    earlier, *tried = os.environ.get(_TRIED, "").split("\n")
    tried = tried if earlier == command[0] else []
    program = _named_program(tried) or _program_on_path(tried)
    if program is None:
        remedy = "install that program on PATH or name it in ANT_OFFICIAL"
        raise _refusal(command, "which was not found", remedy)
    environment = {**os.environ, _TRIED: "\n".join([command[0], *tried, os.path.realpath(program)])}
    try:
        _become([program, *arguments], environment)
    except OSError as error:
        remedy = "set ANT_OFFICIAL to the official program's path"
        raise failure(f"{program} cannot be run: {error.strerror}", remedy) from None


def _refusal(command: list[str], reason: str, remedy: str, *flags: str) -> Failure:
    if ours := OUR_COMMANDS.get(" ".join(command)):
        remedy = f"use `{' '.join(['ant', ours, *flags])}`, or {remedy}"
    elif command[0] == "auth" and not flags:
        remedy += "; with a key in ANTHROPIC_API_KEY there is no need to log in"
    return failure(f"`ant {command[0]}` belongs to Anthropic's official program, {reason}", remedy)


def _named_program(tried: Collection[str]) -> str | None:
    if not (name := os.environ.get("ANT_OFFICIAL", "").strip()):
        return None
    program = shutil.which(os.path.expanduser(name))
    if wrong := _impostor(program, tried) if program else "not a program that can be run":
        raise failure(f"ANT_OFFICIAL names {name}, which is {wrong}", "set it to the official program's path")
    return program


def _program_on_path(tried: Collection[str]) -> str | None:
    # A relative entry would run whatever the project at hand calls `ant`.
    programs = (shutil.which("ant", path=folder) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((program for program in programs if program and not _impostor(program, tried)), None)


def _impostor(program: str, tried: Collection[str]) -> str | None:
    """What the program is, if it is known not to be the official one."""
    if os.path.realpath(program) in tried:
        return "this program"
    try:
        with open(program, "rb") as file:
            launcher = file.read() if os.path.getsize(program) <= _LARGEST_LAUNCHER else b""
    except OSError:
        return None
    return next((name for name, marks in _IMPOSTORS.items() if marks.search(launcher)), None)


def _become(words: list[str], environment: dict[str, str]) -> NoReturn:
    if os.name == "nt":
        import subprocess

        # There is no exec, so this waits. The console gives Ctrl-C to the child as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        raise SystemExit(subprocess.call(words, env=environment))
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(words[0], words, environment)
