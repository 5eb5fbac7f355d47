"""`system: [paths]`: several agents start their prompts with the same files."""

import json

import pytest

from tests.support.git import commit, git, join
from tests.support.workspace import MODEL

TONE, SAFETY = "../prompts/tone.md", "../prompts/safety.txt"
SHARED = "Be brief.\n\nUse plain words.\n\nNever guess."


@pytest.fixture
def house(project):
    project.write("prompts/tone.md", "Be brief.\n\nUse plain words.\n")
    project.write("prompts/safety.txt", "Never guess.\n")
    project.agent("writer", "You write.", system=[TONE, SAFETY])
    project.resource("agents/bare.yaml", model=MODEL, system=[TONE])
    project.agent("loner", "You work alone.")
    project.resource("environments/box.yaml", name="box")
    project.apply()
    return project


def prompt(project, name="agents/writer.md"):
    return project.stored(name)["system"]


def test_the_files_come_first_however_they_were_saved(house):
    assert prompt(house) == f"{SHARED}\n\nYou write."
    assert prompt(house, "agents/bare.yaml") == "Be brief.\n\nUse plain words."

    house.write("prompts/tone.md", b"\xef\xbb\xbf\r\nBe brief.\r\n\r\nUse plain words.\r\n\r\n")
    house.assert_converged()


@pytest.mark.parametrize(
    "edited", ["Be kind.\n\nUse plain words.", "Be brief.\n\nSmile.\n\nUse plain words."]
)
def test_an_edit_updates_each_agent_that_lists_the_file_and_the_plan_names_it(house, edited):
    house.write("prompts/tone.md", edited)
    states = {it["key"]: it["state"] for it in house.ant("status", "--format=json").json()}
    assert [key for key, state in states.items() if state == "edited"] == [
        "./agents/bare.yaml",
        "./agents/writer.md",
    ]

    changes = house.ant("plan", "--format=json").json()["changes"]
    assert [change["shared_text"] for change in changes] == [["./prompts/tone.md"]] * 2

    result = house.ant("apply", "--yes", "--only", "prompts/tone.md")

    assert result.out.count("[~system]; text from ./prompts/tone.md\n") == 2
    assert prompt(house) == f"{edited}\n\nNever guess.\n\nYou write."
    house.assert_converged()


def test_an_edit_to_an_agent_s_own_text_names_no_shared_file(house):
    house.replace("agents/writer.md", "You write.", "You edit.")

    assert "prompts/" not in house.plan().out


@pytest.mark.parametrize(
    ("system", "line", "said"),
    [
        ("\n  - ../prompts/tone.md\n  - ../prompts/tnoe.md", 5, "did you mean ../prompts/tone.md?"),
        ("[../prompts/blank.md]", 3, "is empty"),
        ("[../prompts/nested.md]", 3, "does not nest"),
        ("[./loner.md]", 3, "does not nest"),
        ("[../prompts/*.md]", 3, "is a glob"),
        ("[../.env]", 3, "this is not one"),
        ("[Be brief]", 3, "this is not one"),
        ("[[../prompts/tone.md]]", 3, "not a list"),
        ("[!env HOME]", 3, "not `!env`"),
        ("[../prompts/tone.md, ../agents/../prompts/tone.md]", 3, "listed twice"),
        ("../prompts/tone.md", 3, "`system: [../prompts/tone.md]`"),
        ("missing.md", 3, "`system: [missing.md]`"),
    ],
)
@pytest.mark.parametrize("prose", ["", "You write."])
def test_a_bad_part_is_one_error_at_its_line(project, system, line, said, prose):
    project.write("prompts/tone.md", "Be brief.")
    project.write("prompts/blank.md", " \n")
    project.write(".env", "KEY=1")
    project.resource("prompts/nested.md", "More.", system=["./tone.md"])
    project.agent("loner")
    project.write("agents/a.md", f"---\nmodel: {MODEL}\nsystem: {system}\n---\n{prose}".encode())

    err = project.ant("validate", code=1).out

    assert (err.count("error:"), f"agents/a.md:{line}:" in err, said in err) == (1, True, True), err


def test_a_prompt_that_only_mentions_a_file_is_text(project):
    project.agent("a", "", system="Read README.md")
    project.ant("validate", "--strict")


def test_a_token_in_shared_text_is_found_in_that_file(house):
    house.write("prompts/tone.md", f"\nBe brief.\nUse ghp_{'a1B2' * 9}.")

    assert "prompts/tone.md:3:" in house.ant("validate").out


@pytest.mark.parametrize("name", ["prompts/tone.md", "agents/loner.md", "skills/style/SKILL.md"])
def test_conflict_markers_are_never_sent_as_a_prompt(house, name):
    house.skill("style")
    house.apply()
    commit(house)
    text = house.read(name)
    for branch in ("one", "two"):
        git(house, "switch", "--create", branch, "main")
        house.write(name, f"{text}Side {branch}.\n")
        commit(house)
    assert join(house, "merge", "one") == [name]

    assert f"{name}:{text.count(chr(10)) + 1}" in house.apply(code=1).err


def test_markers_that_git_knows_nothing_of_are_a_warning_unless_in_a_code_block(project):
    markers = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other"
    project.agent("a", markers)
    assert "markers of a merge conflict" in project.ant("validate").out

    project.agent("a", f"Resolve these:\n```\n{markers}\n```")
    project.ant("validate", "--strict")


def test_a_draft_has_the_edited_text_and_production_does_not(house):
    house.write("prompts/safety.txt", "Ask first.")

    house.ant("run", "writer", "Go.", "--draft")

    [copy] = [agent for agent in house.listed("agents") if "draft" in agent["name"]]
    assert "Ask first.\n\nYou write." in copy["system"]
    assert prompt(house) == f"{SHARED}\n\nYou write."


def test_a_target_can_list_other_files_and_a_move_follows_them_all(house):
    house.write("prompts/test.md", "This is a test.")
    overrides = {"agents/writer.md": {"system": ["prompts/test.md", TONE]}}
    house.resource("ant.yaml", targets={"staging": {"suffix": " (staging)", "set": overrides}})
    house.apply(".", "--target=staging")
    staged = json.loads(house.read("claude-lock.staging.json"))["resources"]["./agents/writer.md"]["id"]
    assert house.call("GET", f"/v1/agents/{staged}")["system"] == (
        "This is a test.\n\nBe brief.\n\nUse plain words.\n\nYou write."
    )

    house.ant("mv", "prompts/tone.md", "house/style.md")
    house.ant("mv", "prompts/test.md", "house/")
    house.ant("mv", "prompts/safety.txt", "house/")
    house.ant("mv", "writer", "teams/docs/agents/")

    house.assert_converged()
    assert house.plan("--target=staging").out.startswith("No changes.")


@pytest.mark.parametrize("own", ["You edit.", "You edit.\n", ""])
def test_pull_keeps_the_list_while_the_shared_text_still_matches(house, own):
    before = house.read("agents/writer.md")
    house.change_on_server("agents/writer.md", system=f"{SHARED}\n\n{own}")

    house.ant("pull")

    assert house.read("agents/writer.md").strip() == before.replace("You write.", own).strip()
    house.apply()
    assert prompt(house) == f"{SHARED}\n\n{own}".strip()


def test_pull_of_another_field_leaves_the_list_alone(house):
    house.change_on_server("agents/writer.md", description="New.")

    house.ant("pull")

    assert TONE in house.read("agents/writer.md")
    house.assert_converged()


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("agents/writer.md", "Be long.\n\nUse plain words.\n\nNever guess.\n\nYou write."),
        ("agents/bare.yaml", "Be brief.\n\nUse plain words.\n\nAnd more."),
    ],
)
def test_pull_of_a_change_to_the_shared_text_is_a_conflict_until_forced(house, name, changed):
    before = house.read(name), house.read("prompts/tone.md")
    house.change_on_server(name, system=changed)

    assert "shared text of ./prompts/tone.md," in house.ant("pull", code=1).err
    assert (house.read(name), house.read("prompts/tone.md")) == before

    house.ant("pull", "--force")
    assert (TONE in house.read(name), house.read("prompts/tone.md")) == (False, before[1])
    house.assert_converged()
