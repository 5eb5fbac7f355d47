import pytest
import yaml

from tests.support.workspace import MODEL


@pytest.mark.parametrize("ending", ["|\n  Old\n  text", ">-\n  Old text", "Old"])
@pytest.mark.parametrize("change", [{"system": "New\ntext\n"}, {"description": "Two\nlines\n"}])
def test_pull_into_yaml_with_no_final_line_break(project, ending, change):
    project.write("agents/a.yaml", f"model: {MODEL}\nsystem: {ending}")
    project.apply()
    stored = project.change_on_server("agents/a.yaml", **change)

    project.ant("pull")

    fields = yaml.safe_load(project.read("agents/a.yaml"))
    assert (fields["system"], fields.get("description")) == (stored["system"], stored["description"])
    project.assert_converged()


def test_a_teammates_line_endings_are_nothing_to_pull(project):
    manifest = project.skill("tidy").read_bytes()
    project.write("skills/tidy/notes.txt", b"old\n")
    project.apply()
    lock = project.read("claude-lock.json")
    project.write("skills/tidy/SKILL.md", manifest.replace(b"\n", b"\r\n"))
    project.write("skills/tidy/notes.txt", b"new\n")
    project.apply()
    project.write("claude-lock.json", lock)
    project.write("skills/tidy/SKILL.md", manifest)
    project.write("skills/tidy/notes.txt", b"old\n")

    project.ant("pull")

    assert project.read("skills/tidy/SKILL.md") == manifest.decode()
    assert project.read("skills/tidy/notes.txt") == "new\n"
    assert [row["state"] for row in project.ant("status", "--format=json").json()] == ["applied"]
