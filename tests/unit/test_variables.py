from pathlib import Path

import pytest

from ant_cli.problems import Failure, Location, UnsetVariable
from ant_cli.project.layout import Layout
from ant_cli.project.loader import read_project
from ant_cli.project.yaml.located import bind_variables
from ant_cli.project.yaml.reader import read_yaml

FILE = Path("a.yaml")


def test_the_reader_gives_a_name_and_a_place_but_no_value(monkeypatch):
    monkeypatch.setenv("TOKEN", "private")

    fields, problems = read_yaml("a: [1, !env TOKEN]", FILE)

    variable = fields["a"][1]
    assert (variable.name, variable.location, variable.is_set) == ("TOKEN", Location(FILE, 1, 8), False)
    assert problems == []


def test_binding_fills_in_a_copy_and_reports_what_is_unset():
    fields, problems = read_yaml("a: [!env SET]\nb: {c: !env EMPTY}", FILE)

    bound = bind_variables(fields, {"SET": "x", "EMPTY": ""}, problems)

    assert (bound["a"], bound.at, fields["a"][0].is_set) == (["x"], fields.at, False)
    assert [(type(problem), problem.location.line) for problem in problems] == [(UnsetVariable, 2)]


def test_a_value_that_is_not_text_is_refused():
    with pytest.raises(Failure, match="not UTF-8"):
        bind_variables(read_yaml("a: !env X", FILE)[0], {"X": "\udcff"}, [])


def test_a_file_and_its_includes_are_bound_from_the_environment_that_is_given(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL", "ambient")
    (tmp_path / "agent.yaml").write_text("model: !env MODEL\nmcp_servers: [./docs.yaml]")
    (tmp_path / "docs.yaml").write_text("url: !env URL")
    layout = Layout(tmp_path, tmp_path / "claude-lock.json", tmp_path)

    project = read_project(layout, ["agent.yaml"], [], None, {"MODEL": "given", "URL": "u"})

    body = project.resources["./agent.yaml"].body({})
    assert (body["model"], body["mcp_servers"]) == ("given", [{"url": "u"}])
