import re
import shlex
import subprocess

from tests.support.workspace import REPOSITORY


def test_every_command_of_the_page_works_in_its_order(project, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    page = (REPOSITORY / "docs/getting-started.md").read_text()
    results = {}
    for line in "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", page)).splitlines():
        if line.startswith("ant "):
            results[line] = project.ant(*shlex.split(line)[1:])
        else:
            subprocess.run(line, shell=True, cwd=project.root, check=True, capture_output=True)

    assert results["ant plan --local"].rows("update") == ["./agents/editor.md", "./agents/lead.md"]
    assert "No case is worse" in results["ant eval --local --against deployed"].out
    first, _, third = reversed(project.ant("agents", "versions", "--local", "editor", "--format=json").json())
    assert third["system"] == first["system"]
    assert project.network.requests == []
