"""The manual's commands, run in each page's order against the emulator.

A block marked `file=PATH` is saved there, and one marked `not-run` is left out. A command must exit with 0,
unless its comment says `exits with N`. Questions are answered with yes, also by a stand-in for the judge.
To save time, an eval runs each case once, and a watch is short.
"""

import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import pytest

from ant_cli.sessions.follow import follower
from tests.evals.conftest import Evals
from tests.evals.test_judge import ruling
from tests.scenarios.test_help import COMMANDS
from tests.support.workspace import REPOSITORY, Workspace

RELEASED = "ant apply .\ngit add . && git commit -m Release"
ASKED = "ant run lead 'Where is order 1234?' --tool 'lookup_order=echo shipped'"
SUBAGENT = r"mkdir -p .claude/agents && printf -- '---\nname: tester\n---\nTest.' > .claude/agents/tester.md"
EDITED = "echo 'Be brief.' >> agents/editor.md"
CONFLICT = """ant apply .
git add . && git commit -m Base && git branch other
echo 'name: a' > teams/docs/environment-a.yaml && ant apply teams && git add . && git commit -m A
git checkout other
echo 'name: b' > teams/docs/environment-b.yaml && ant apply teams && git add . && git commit -m B
! git merge -"""


@dataclass
class Page:
    sample: str = "starter"
    given: str = RELEASED
    """What the page takes for done, as commands."""
    before: dict[str, str] = field(default_factory=dict)
    """The same, for what happens just before a line that starts so."""
    shows: dict[str, str] = field(default_factory=dict)
    """What a line that starts so must print."""
    after: Callable[[Workspace], None] = lambda _: None


def took_the_edit_back_offline(project):
    third, _, first = project.ant("agents", "versions", "--local", "editor", "--format=json").json()
    assert third["system"] == first["system"]
    assert project.network.requests == []


PAGES = {
    "README.md": Page(
        sample="",
        given="",
        before={
            "ant sessions to-case": f"rm evals/*\n{ASKED}",
            "$EDITOR": "echo 'Be brief.' >> agents/lead.md",
        },
        shows={"ant eval": "No case is worse", "ant usage": "FINISHED"},
    ),
    "docs/getting-started.md": Page(
        sample="",
        given="",
        shows={"ant plan": "re-pins ./agents/editor.md", "ant eval": "No case is worse"},
        after=took_the_edit_back_offline,
    ),
    "docs/files.md": Page("dependency-watch"),
    "docs/validate.md": Page(),
    "docs/apply.md": Page(given="", shows={"ant plan": "No changes."}),
    "docs/releasing.md": Page(
        given=f"{RELEASED}\n{EDITED}",
        before={"git revert": "git commit -am Edit"},
        shows={"ant run lead --draft": "copied ./agents/editor.md", "ant drafts list": "pr-42"},
    ),
    "docs/evals.md": Page(
        "support-triage", given=f"rm evals/*\n{RELEASED}", before={"ant sessions to-case": ASKED}
    ),
    "docs/sessions.md": Page("support-triage", shows={"ant sessions resume": "lookup_order"}),
    "docs/watching.md": Page(sample="", given=""),
    "docs/trace.md": Page(given=f"{RELEASED}\nant run lead Go"),
    "docs/operating.md": Page(
        "dependency-watch",
        given=f"mkdir -p seed/notes vaults && echo Noted > seed/notes/a.md\n"
        f"echo 'display_name: Keys' > vaults/keys.yaml\n{RELEASED}\nant run weekly",
        shows={"ant memories show": "Noted", "ant usage --since": "Dependency watcher"},
    ),
    "docs/living.md": Page(
        given=f"{RELEASED}\n{EDITED}\nant apply\nrm -r agents environments claude-lock.json",
        before={"ant import .claude": SUBAGENT},
        shows={"ant import .claude": "+ agents/tester.md", "ant agents diff": "Be brief."},
    ),
    "docs/teams.md": Page(
        "two-teams",
        before={"ant plan ": CONFLICT},
        shows={"ant plan": "text from ./prompts/tone.md", "ant plan ": "conflict"},
    ),
    "docs/ci.md": Page(),
    "docs/credentials.md": Page(shows={"ant agents list": "./agents/lead.md"}),
    "docs/scripting.md": Page(),
    "docs/emulator.md": Page(given=""),
}
# Generated, or with no command of ant's to run.
OTHERS = {"architecture.md", "commands.md", "performance.md", "python.md"}
ASKING = [path for path, command in COMMANDS.items() if any("--yes" in flag.opts for flag in command.params)]


class Shell:
    """Runs `ant` in this process, and any other command in a real shell."""

    def __init__(self, project):
        self.project, self.digest = project, None

    def run(self, script):
        return "".join(self.command(part) for line in script.splitlines() for part in line.split(" && "))

    def command(self, line):
        if not line.startswith("ant "):
            subprocess.run(line, shell=True, cwd=self.project.root, check=True, capture_output=True)
            return ""
        words = shlex.split(line.replace("sesn_…", "last"), comments=True)
        saved_as = words.pop() if words[-2] == ">" and words.pop(-2) else None
        if "--expect" in words and words[1] == "apply":
            words[words.index("--expect") + 1] = self.digest
        if any(path.split() == words[: path.count(" ") + 1] for path in ASKING):
            words.append("--yes")
        if words[1] == "eval" and not {"--resume", "--regrade"} & set(words):
            words.append("--runs=1")
        if words[1:3] == ["sessions", "watch"]:
            words.append("--timeout=0.5s")
        code = re.search(r"# exits with (\d)", line)
        result = self.project.ant(*words[1:], code=int(code[1]) if code else 0)
        if saved_as:
            self.project.write(saved_as, result.out.encode())
        if digest := re.search(r"Digest: (\w+)", result.out):
            self.digest = digest[1]
        return result.text


def steps(text):
    """Each file to save, as its path and text, and each command, as no path and its line."""
    blocks = re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```", text)
    yield from ((mark.removeprefix("file="), body) for _, mark, body in blocks if mark.startswith("file="))
    for language, mark, body in blocks:
        if language in ("sh", "console") and mark != "not-run":
            prompt = r"\$ " if language == "console" else ""
            yield from ((None, line) for line in re.findall(rf"(?m)^{prompt}(.+)", body.replace("\\\n", "")))


def test_every_page_is_run():
    assert {page.name for page in REPOSITORY.glob("docs/*.md")} - OTHERS == {
        name.removeprefix("docs/") for name in PAGES if name != "README.md"
    }


@pytest.mark.parametrize("name", PAGES)
def test_the_commands_of_a_page_work_in_their_order(project, monkeypatch, name):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    for editor in ("EDITOR", "GIT_EDITOR"):
        monkeypatch.setenv(editor, "true")
    for secret in ("TOKEN", "REFRESH_TOKEN"):
        monkeypatch.setenv(secret, "a-secret")
    monkeypatch.setattr(follower, "PATIENCE", replace(follower.PATIENCE, lag=0.5))
    Evals(project).judge(lambda _: ruling(True))
    page, shell = PAGES[name], Shell(project)
    if page.sample:
        shell.run(f"git init\nant init {page.sample}")
    shell.run(page.given)

    printed = {}
    for path, text in steps((REPOSITORY / name).read_text()):
        if path:
            project.write(path, text)
            continue
        shell.run("\n".join(script for start, script in page.before.items() if text.startswith(start)))
        printed[text] = shell.run(text)

    assert printed
    page.after(project)
    for start, expected in page.shows.items():
        assert expected in next(text for line, text in printed.items() if line.startswith(start))
