from hashlib import sha256

import pytest

from ant_cli.emulator.resources import memories as served


@pytest.fixture
def notes(api):
    return api.memory_stores.create(name="Notes").id


@pytest.fixture
def memories(api):
    return api.memory_stores.memories


@pytest.fixture
def versions(api):
    return api.memory_stores.memory_versions


def mount(store_id, access="read_write"):
    return {"type": "memory_store", "memory_store_id": store_id, "access": access}


def unchanged_since(memory):
    return {"type": "content_sha256", "content_sha256": memory.content_sha256}


def test_every_change_adds_one_version_and_they_outlive_the_memory(memories, versions, notes, refused):
    created = memories.create(notes, path="/a.md", content="é\r\n")
    assert (created.content, created.content_size_bytes) == (None, 4)
    assert created.content_sha256 == sha256("é\r\n".encode()).hexdigest()
    assert memories.update(created.id, memory_store_id=notes, content="é\r\n") == created

    memories.update(created.id, memory_store_id=notes, path="/b.md")
    assert memories.retrieve(created.id, memory_store_id=notes).content == "é\r\n"
    assert memories.update(created.id, memory_store_id=notes, content="", view="full").content == ""
    memories.delete(created.id, memory_store_id=notes)

    history = list(versions.list(notes, memory_id=created.id, view="full", limit=3))
    assert [(each.operation, each.path, each.content) for each in history] == [
        ("deleted", "/b.md", None),
        ("modified", "/b.md", ""),
        ("modified", "/b.md", "é\r\n"),
        ("created", "/a.md", "é\r\n"),
    ]
    assert versions.retrieve(created.memory_version_id, memory_store_id=notes) == history[-1]
    refused(memories.retrieve, created.id, memory_store_id=notes, status=404)


def test_a_stale_hash_or_a_taken_path_changes_nothing(memories, notes, refused):
    first, other = (memories.create(notes, path=path, content="1") for path in ("/a", "/A"))
    target = {"memory_id": first.id, "memory_store_id": notes}
    second = memories.update(**target, content="2", precondition=unchanged_since(first))

    errors = [
        refused(memories.update, **target, content="3", precondition=unchanged_since(first), status=409),
        refused(memories.delete, **target, expected_content_sha256=first.content_sha256, status=409),
        refused(memories.update, **target, path="/A", status=409),
        refused(memories.create, notes, path="/a", content="", status=409),
    ]

    assert {error["type"] for error in errors} == {"conflict_error"}
    assert list(memories.list(notes)) == [other, second]
    refused(memories.delete, **target, expected_content_sha256="")
    memories.delete(**target, expected_content_sha256=second.content_sha256)


def test_paths_and_sizes_at_and_beyond_their_limits(memories, notes, refused, monkeypatch):
    malformed = ("", "a", "/", "/a/", "//a", "/./a", "/a/..", "/a" * 21, "/" + "é" * 512)
    for path in (*malformed, "/a\n", "/a\u200b", "/a\u2028", "/e\u0301"):
        assert refused(memories.create, notes, path=path, content="")["message"].startswith("path: ")
    refused(memories.create, notes, path="/a", content="é" * 51_201)

    monkeypatch.setattr(served, "_MAX_MEMORIES", 2)
    for path in ("/a" * 20, "/" + "b" * 1023):
        memories.create(notes, path=path, content="é" * 51_200)
    assert "at most 2" in refused(memories.create, notes, path="/c", content="")["message"]


def test_listing_is_by_path_and_rolls_up_folders(memories, notes, refused):
    paths = ["/a b.md", "/notes-old/x", "/notes/deep/y", "/notes/deep/z", "/notes/todo"]
    for path in reversed(paths):
        memories.create(notes, path=path, content=path)

    def listed(**query):
        return [item.path for item in memories.list(notes, limit=1, **query)]

    assert listed() == [item.content for item in memories.list(notes, view="full")] == paths
    assert listed(path_prefix="/notes/") == paths[2:]
    assert listed(depth=1) == ["/a b.md", "/notes-old/", "/notes/"]
    assert listed(depth=1, path_prefix="/notes/") == ["/notes/deep/", "/notes/todo"]
    for query in ({"path_prefix": "/notes"}, {"depth": 2}, {"limit": 101}, {"view": "all"}):
        refused(memories.list, notes, **query)


def test_a_page_with_content_holds_twenty(memories, versions, notes):
    for number in range(21):
        memories.create(notes, path=f"/{number}", content="")

    for kind in (memories, versions):
        assert [len(kind.list(notes, limit=100, view=view).data) for view in ("basic", "full")] == [21, 20]


def test_redacting_empties_a_past_version(memories, versions, notes, refused):
    memory = memories.create(notes, path="/a", content="hush")
    target = {"memory_version_id": memory.memory_version_id, "memory_store_id": notes}
    refused(versions.redact, **target)
    memories.update(memory.id, memory_store_id=notes, content="clean")

    redacted = versions.redact(**target)

    assert redacted == versions.retrieve(**target) == versions.redact(**target)
    assert (redacted.content, redacted.path, redacted.content_sha256) == (None, None, None)
    assert redacted.redacted_by == redacted.created_by


def test_memories_belong_to_their_store_and_share_its_fate(api, memories, notes, refused):
    memory, other = memories.create(notes, path="/a", content=""), api.memory_stores.create(name="Other").id
    refused(memories.retrieve, memory.id, memory_store_id=other, status=404)
    memories.create(other, path="/a", content="")

    api.memory_stores.archive(notes)
    assert list(memories.list(notes)) == [memory]
    refused(memories.create, notes, path="/b", content="")
    refused(memories.update, memory.id, memory_store_id=notes, content="b")
    refused(memories.delete, memory.id, memory_store_id=notes)

    api.memory_stores.delete(notes)
    refused(memories.list, notes, status=404)


def test_a_version_says_who_wrote_it(api, memories, versions, notes, new_agent, new_session, refused):
    seeded = memories.create(notes, path="/a.md", content="Seeded.")
    cues = "[emulate: remember=/a.md Learnt, today.] [emulate: remember=/b.md]"
    session = new_session(new_agent(), cues, resources=[mount(notes)])
    api.sessions.delete(session.id)

    stale = {"content": "Lost.", "precondition": unchanged_since(seeded)}
    refused(memories.update, seeded.id, memory_store_id=notes, **stale, status=409)
    new, changed, first = versions.list(notes, view="full")
    assert (changed.memory_id, changed.operation, changed.content) == (
        seeded.id,
        "modified",
        "Learnt, today.",
    )
    assert list(versions.list(notes, view="full", session_id=session.id)) == [new, changed]
    assert list(versions.list(notes, view="full", api_key_id=first.created_by.api_key_id)) == [first]
    assert list(
        versions.list(notes, view="full", operation="created", created_at_gte=changed.created_at)
    ) == [new]


@pytest.mark.parametrize(("mounted", "problem"), [(True, "Read-only"), (False, "No such")])
def test_a_session_writes_only_where_it_may(memories, notes, new_agent, new_session, mounted, problem):
    resources = [mount(notes, "read_only")] if mounted else []
    session = new_session(new_agent(), "[emulate: remember=/a.md]", resources=resources)

    (result,) = session.events("agent.tool_result")
    assert result.is_error
    assert problem in result.content[0].text
    assert list(memories.list(notes)) == []


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_write_happens_when_the_turn_reaches_it(memories, notes, new_agent, new_session, skip, interrupted):
    session = new_session(new_agent(), "[emulate: slow, remember=/a.md]", resources=[mount(notes)])
    assert list(memories.list(notes)) == []

    if interrupted:
        session.interrupt()
    skip(3601)

    assert [memory.path for memory in memories.list(notes)] == ([] if interrupted else ["/a.md"])
