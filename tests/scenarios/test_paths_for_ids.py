"""A path where the API wants an id, and a repository as people paste it."""

import pytest

from tests.support.workspace import ONE_CALL, TOOLSET, roster


def deployment(project, *resources):
    project.resource("environments/box.yaml", name="box")
    fields = {"agent": "../agents/a.md", "environment_id": "../environments/box.yaml"}
    project.resource("deployments/d.md", "Go.", **fields, resources=list(resources))


def test_a_path_in_place_of_an_id_is_a_reference(project):
    project.skill("tidy")
    project.agent("b", tools=[TOOLSET], skills=[{"type": "custom", "skill_id": "../skills/tidy"}])
    project.agent("a", multiagent=roster({"type": "agent", "id": "b.md"}))
    project.resource("memory_stores/notes.yaml", name="notes")
    store = {"type": "memory_store", "access": "read_only"}
    deployment(project, store | {"memory_store_id": "../memory_stores/notes.yaml"})

    assert len(project.apply("deployments").rows("created")) == 6
    [mounted] = project.stored("deployments/d.md")["resources"]
    assert mounted.items() >= (store | {"memory_store_id": project.id("memory_stores/notes.yaml")}).items()
    project.ant("mv", "memory_stores/notes.yaml", "memory_stores/diary.yaml")
    project.assert_converged()


def test_a_path_in_another_id_field_is_an_error_before_any_write(project):
    project.agent("a", metadata={"id": "a/b"})
    deployment(project, {"type": "file", "file_id": "../data.csv"})
    errors = project.apply(code=1).err
    assert ("d.md:6:" in errors, errors.count("takes an id, not a path")) == (True, 1)
    assert project.network.writes == []


@pytest.mark.parametrize(("ref", "branch"), [("20260304", "20260304"), ("refs/heads/1a2b3c4", "1a2b3c4")])
def test_a_clone_url_names_its_repository(crew, ref, branch):
    crew.ant("run", "reader", ONE_CALL, f"--repo=https://github.com/o/r.git#{ref}")
    [sent] = crew.network.seen("POST /v1/sessions")[0].json["resources"]
    assert (sent["url"], sent["checkout"]["name"]) == ("https://github.com/o/r", branch)


def test_a_short_hash_is_not_taken_for_a_branch(crew):
    assert "whole" in crew.ant("run", "reader", "Go.", "--repo=https://github.com/o/r#1a2b3c4", code=1).err
    assert crew.network.seen("POST /v1/sessions") == []
