import re
import shlex
import shutil

import pytest

from tests.support.workspace import REPOSITORY

SAMPLES = REPOSITORY / "samples"
COMMANDS = dict(
    re.findall(r"^\| `([\w-]+)` .* `ant apply (.+)` \|$", (SAMPLES / "README.md").read_text(), re.M)
)


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir() if any(path.rglob("*.md"))))
def test_a_sample_applies_with_the_command_that_its_readme_gives(project, sample):
    shutil.copytree(SAMPLES / sample, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".ant"))

    result = project.apply(COMMANDS[sample])

    assert len(result.rows("created")) >= 2
    assert "warning" not in result.err
    assert project.apply(".").out.startswith("No changes.")
    project.assert_converged()


def test_the_readme_s_story_goes_from_a_failure_to_a_better_release(project):
    project.ant("init", "support-triage")
    story = (SAMPLES / "README.md").read_text().partition("## From a failure to a release")[2]
    results = []
    for line in re.findall(r"^(?:ant|echo) .*", story, re.MULTILINE):
        program, *words = shlex.split(line, comments=True)
        if program == "echo":
            text, _, name = words
            project.write(name, f"{project.read(name)}{text}\n")
        else:
            results.append(project.ant(*words, code=None))
        if "to-case" in words:
            [check] = re.findall(r"add `(.*?)`", story)
            project.replace("evals/cancel.md", "checks:\n", f"checks:\n  {check}\n")

    _, _, refused, _, failing, passing, *_, usage = results
    assert [result for result in results if result.code] == [refused, failing]
    assert (failing.code, "turn 2" in failing.out, "a refusal" in failing.out) == (8, True, True)
    assert "The case passed." in passing.out
    assert '"order_id": "1235"' in project.read("evals/cancel.md")
    rows = project.ant("usage", "--by=version", "--states", "--local", "--format=json").json()["rows"]
    assert {row["name"]: row["states"] for row in rows if "(evals)" not in row["name"]} == {
        "Support lead v1": {"refused": 1},
        "Support lead v2": {"finished": 1},
    }
    assert "REFUSED" in usage.out
