import re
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
