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
