"""`ant memories`."""

import asyncio
import os
import re

import pytest

from ant_cli.problems import Failure
from ant_cli.project.memory_folder import MemoryFolder


class Notes:
    def __init__(self, project):
        self.project, self.route = project, project.route("memory_stores/notes.yaml") + "/memories"

    def __call__(self, verb, *arguments, code=0):
        return self.project.ant("memories", verb, "notes", *arguments, code=code)

    def stored(self):
        return {m["path"]: m["content"] for m in self.project.call("GET", f"{self.route}?view=full")["data"]}

    def add(self, path, content="Theirs."):
        return self.project.call("POST", self.route, {"path": path, "content": content})


@pytest.fixture
def notes(project):
    project.resource("memory_stores/notes.yaml", name="notes")
    project.apply()
    project.network.requests.clear()
    return Notes(project)


def test_a_folder_goes_to_a_store_and_back(project, notes):
    contents = {"/a.md": "One\r\n", "/deep/é 灯.md": "\x1b[2J", "/empty": ""}
    for path, content in contents.items():
        project.write(f"seed{path}", content.encode())
    project.write("seed/.env", "KEY=1")
    lock = project.read("claude-lock.json")

    assert notes("push", "seed", "--dry-run").rows("create") == list(contents)
    assert "add --yes" in notes("push", "seed", code=1).err
    assert project.network.writes == []
    assert "left out" in notes("push", "seed", "--yes").err
    assert notes.stored() == contents
    assert notes("push", "seed").out == "No changes. 3 unchanged.\n"

    notes("pull", "copy", "--yes")
    assert {path: project.read(f"copy{path}") for path in contents} == contents
    assert re.search(r"/a\.md +5 ", notes("list").out)
    assert notes("show", "a.md").out == "One\r\n"
    assert "==> /deep/é 灯.md <==\n\\x1b[2J\n" in notes("show").out
    assert "did you mean /a.md?" in notes("show", "/b.md", code=1).err
    assert project.read("claude-lock.json") == lock


def test_how_a_file_was_saved_is_no_change(project, notes):
    project.write("seed/e\u0301.md", "\ufeffOne\nTwo\n".encode())
    notes("push", "seed", "--yes")
    assert notes.stored() == {"/é.md": "One\nTwo\n"}
    project.write("seed/e\u0301.md", b"One\r\nTwo\r\n")
    assert notes("push", "seed").out == notes("pull", "seed").out == "No changes. 1 unchanged.\n"


def test_only_prune_deletes_and_never_what_is_left_out(project, notes):
    for path in ("/old.md", "/.hidden", "/linked/a.md"):
        notes.add(path)
    project.write("seed/a.md", "Ours.")
    (project.root / "seed/linked").symlink_to(project.root / "memory_stores")

    assert "only in the store: /old.md\n" in notes("push", "seed", "--yes").err
    notes("push", "seed", "--yes", "--prune")
    assert set(notes.stored()) == {"/.hidden", "/a.md", "/linked/a.md"}

    for name in ("copy/gone/b.md", "copy/.keep"):
        project.write(name, "Local.")
    assert "--force" in notes("pull", "copy", "--yes", "--prune", code=1).err
    assert project.read("copy/gone/b.md") == "Local."
    notes("pull", "copy", "--yes", "--prune", "--force")
    assert sorted(os.listdir(project.root / "copy")) == [".keep", "a.md", "linked"]


def test_what_a_session_wrote_is_a_conflict_until_forced(project, notes):
    project.agent("writer", tools=[{"type": "agent_toolset_20260401"}])
    project.resource("environments/box.yaml", name="box")
    project.apply()
    project.ant("run", "writer", "--memory=notes", "Go. [emulate: remember=/seen.md Theirs]")
    ((path, theirs),) = notes.stored().items()
    project.write("seed/new.md", "Ours.")

    assert "last written by session sesn_" in notes("push", "seed", "--yes", "--prune", code=1).out
    project.write(f"seed{path}", "Ours.")
    assert path in notes("push", "seed", "--yes", code=1).err
    assert notes.stored() == {path: theirs}

    notes("push", "seed", "--yes", "--force")
    assert notes.stored() == {path: "Ours.", "/new.md": "Ours."}


def test_what_a_person_wrote_is_a_conflict_until_forced(project, notes, monkeypatch):
    with monkeypatch.context() as in_the_console:
        person = {"type": "user_actor", "user_id": "user_1"}
        in_the_console.setattr("ant_cli.emulator.resources.memories._caller", lambda call: person)
        notes.add("/a.md")
    project.write("seed/a.md", "Ours.")

    assert "last written by a person" in notes("push", "seed", "--yes", code=1).out
    assert notes.stored() == {"/a.md": "Theirs."}
    notes("push", "seed", "--yes", "--force")
    assert notes.stored() == {"/a.md": "Ours."}


def test_a_write_after_the_plan_survives_even_force(project, notes):
    ids = [notes.add(path, "Old.")["id"] for path in ("/updated", "/deleted")]
    for name in ("created", "updated", "calm"):
        project.write(f"seed/{name}", "Ours.")

    def interfere():
        notes.add("/created")
        for memory_id in ids:
            project.call("POST", f"{notes.route}/{memory_id}", {"content": "Theirs."})

    async def before(request):
        if request.method == "DELETE":
            project.network.before = None
            await asyncio.to_thread(interfere)

    project.network.before = before
    result = notes("push", "seed", "--yes", "--prune", "--force", code=1)

    assert notes.stored() == {"/calm": "Ours."} | dict.fromkeys(
        ("/created", "/updated", "/deleted"), "Theirs."
    )
    assert result.err.count("changed on the server after the plan") == 3
    assert "Incomplete: 1 created, 3 not done." in result.out


def test_a_write_whose_reply_was_lost_counts_as_done(project, notes):
    notes.add("/a.md")
    project.write("seed/a.md", "Ours.")
    project.write("seed/b.md", "Ours.")
    for route in ("POST .*/memories", "POST .*/mem_\\w+"):
        project.network.fail(route, 500, after_acting=True)
    notes("push", "seed", "--yes")
    assert notes.stored() == {"/a.md": "Ours.", "/b.md": "Ours."}


def test_every_unfit_file_is_reported_before_any_request(project, notes):
    unfit = {
        "large.md": (b"x" * 102_401, "over the limit of 102,400 bytes"),
        "picture.png": (b"\x89PNG\xff", "not UTF-8 text"),
        "utf16.txt": ("text".encode("utf-16-le"), "not text"),
        "zero\u200bwidth.md": (b"", "invisible"),
        "d/" * 20 + "deep.md": (b"", "20 levels"),
    }
    for name, (content, _) in unfit.items():
        project.write(f"seed/{name}", content)
    project.write("seed/largest.md", b"x" * 102_400)

    errors = notes("push", "seed", "--yes", code=1).err

    for name, (_, said) in unfit.items():
        assert re.search(f"seed/{name}.*{said}", errors)
    assert ("5 errors" in errors, project.network.requests) == (True, [])


def test_a_file_that_differs_is_a_conflict_for_pull(project, notes):
    notes.add("/a.md")
    notes.add("/b.md")
    project.write("copy/a.md", "Mine.")
    assert "--force" in notes("pull", "copy", "--yes", code=1).err
    assert (project.read("copy/a.md"), os.listdir(project.root / "copy")) == ("Mine.", ["a.md"])
    notes("pull", "copy", "--yes", "--force")
    assert project.read("copy/a.md") == "Theirs."


@pytest.mark.parametrize("path", ["/folder/a.md", "/file", "/dangling", "/b\\..\\..\\a.md", "/plain/a.md"])
def test_pull_writes_through_nothing_that_is_in_its_way(project, notes, path):
    outside = project.write("outside/a.md", "Mine.")
    copy = project.write("copy/plain", "Mine.").parent
    for name, target in (("folder", outside.parent), ("file", outside), ("dangling", outside.with_name("b"))):
        (copy / name).symlink_to(target)
    notes.add(path)

    assert path in notes("pull", "copy", "--yes", "--force", code=1).err
    assert (os.listdir(outside.parent), outside.read_text()) == (["a.md"], "Mine.")


@pytest.mark.parametrize("path", ["/../a.md", "a.md", "//a.md", "/a/../../a.md"])
def test_a_path_that_no_server_should_give_is_refused(tmp_path, path):
    with pytest.raises(Failure, match="an empty"):
        MemoryFolder(tmp_path / "copy").write(path, b"")


def test_a_file_that_appears_or_changes_after_the_plan_is_not_overwritten(tmp_path):
    """A name that differs only in case appears in the same way, where the file system ignores case."""
    (tmp_path / "edited").write_text("Old.")
    folder = MemoryFolder(tmp_path)
    for name in ("edited", "new"):
        (tmp_path / name).write_text("Mine.")
        with pytest.raises(Failure):
            folder.write(f"/{name}", b"Theirs.")
        assert (tmp_path / name).read_text() == "Mine."


def test_a_memory_that_is_also_a_folder_stops_a_pull_before_it_writes(project, notes):
    notes.add("/a")
    notes.add("/a/b")
    assert "both a file and the folder" in notes("pull", "copy", "--yes", code=1).err
    assert not (project.root / "copy").exists()


def test_pull_leaves_out_hooks_and_lockfiles_and_warns_of_case(project, notes):
    for path in ("/.git/hooks/post-commit", "/Claude-Lock.json", "/a/x.md", "/b/x.md", "/B/x.md"):
        notes.add(path)
    said = notes("pull", ".", "--dry-run")
    assert said.rows("create") == ["/B/x.md", "/a/x.md", "/b/x.md"]
    assert "differ only in case: /B/x.md, /b/x.md" in said.err


@pytest.mark.parametrize("folder", [".", "memory_stores"])
def test_a_pull_never_prunes_a_file_that_the_lockfile_tracks(project, notes, folder):
    log = notes("pull", folder, "--prune", "--force", "--yes", code=1).err
    assert "files of the project: memory_stores/notes.yaml" in log
    assert project.read("memory_stores/notes.yaml") == "name: notes\n"
