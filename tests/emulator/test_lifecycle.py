"""What all kinds but skills have in common."""

import re
from functools import partial
from types import SimpleNamespace

import pytest

PREFIXES = {
    "agents": "agent",
    "deployments": "depl",
    "environments": "env",
    "memory_stores": "memstore",
    "vaults": "vlt",
}


@pytest.fixture(params=PREFIXES)
def kind(request, api):
    name = request.param
    client = getattr(api, name)
    if name in ("agents", "deployments"):
        new = request.getfixturevalue(f"new_{name[:-1]}")
    else:
        new = partial(client.create, **{"display_name" if name == "vaults" else "name": "same"})
    return SimpleNamespace(prefix=PREFIXES[name], api=client, new=new)


def only(*names):
    return pytest.mark.parametrize("kind", names, indirect=True)


def test_a_created_resource_reads_back(kind, refused):
    created = kind.new()

    assert re.fullmatch(rf"{kind.prefix}_[A-Za-z0-9]{{24}}", created.id)
    assert kind.api.retrieve(created.id) == created
    assert refused(kind.api.retrieve, f"{kind.prefix}_gone", status=404)["type"] == "not_found_error"


def test_metadata_is_patched_and_only_real_changes_are_stamped(kind):
    created = kind.new(metadata={"keep": "1", "drop": "2", "edit": "3"})
    patch = {"drop": None, "edit": "4", "add": "5"}

    updated = kind.api.update(created.id, metadata=patch)

    assert updated.metadata == {"keep": "1", "edit": "4", "add": "5"}
    assert updated.updated_at > created.updated_at
    assert kind.api.update(created.id, metadata=patch) == updated


def test_metadata_limits_apply_to_the_result(kind, refused):
    full = kind.new(metadata={f"{n:064}": "v" * 512 for n in range(16)})

    refused(kind.api.update, full.id, metadata={"more": "v"})
    kind.api.update(full.id, metadata={"more": "v", "0" * 64: None})
    for metadata in ({"k" * 65: "v"}, {"k": "v" * 513}, {"k": 1}, {"k": None}):
        assert refused(kind.new, metadata=metadata)["message"].startswith("metadata")


def test_an_archived_resource_is_readable_unlisted_and_frozen(kind, refused):
    archived = kind.api.archive(kind.new().id)

    assert archived.archived_at
    assert kind.api.retrieve(archived.id) == kind.api.archive(archived.id) == archived
    assert list(kind.api.list()) == []
    assert list(kind.api.list(include_archived=True)) == [archived]
    refused(kind.api.update, archived.id, metadata={"a": "b"})


def test_pages_run_newest_first_and_names_may_repeat(kind):
    ids = [kind.new().id for _ in range(4)][::-1]

    pages = kind.api.list(limit=2).iter_pages()

    assert [[item.id for item in page.data] for page in pages] == [ids[:2], ids[2:]]


@only("vaults")
def test_a_cursor_outlives_its_record_and_ignores_newer_ones(kind):
    oldest, *_ = (kind.new() for _ in range(21))
    first_page = kind.api.list()

    kind.api.delete(first_page.data[-1].id)
    kind.new()

    assert first_page.get_next_page().data == [oldest]


@only("agents", "deployments", "memory_stores")
def test_date_bounds_are_inclusive(kind):
    _, second, third, _ = (kind.new() for _ in range(4))

    found = kind.api.list(created_at_gte=second.created_at, created_at_lte=third.created_at)

    assert list(found) == [third, second]


@only("environments", "memory_stores", "vaults")
def test_deleting(kind, refused):
    created = kind.new()

    receipt = kind.api.delete(created.id)

    assert (receipt.id, receipt.type) == (created.id, f"{created.type}_deleted")
    refused(kind.api.retrieve, created.id, status=404)
    refused(kind.api.delete, created.id, status=404)


@only("memory_stores")
@pytest.mark.parametrize("empty", ["", None])
def test_a_memory_store_without_a_description_has_an_empty_one(kind, empty):
    assert kind.new().description == ""
    assert kind.api.update(kind.new(description="Notes.").id, description=empty).description == ""


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("memory_stores", "name", "two\nlines"),
        ("memory_stores", "name", "n" * 256),
        ("memory_stores", "description", "d" * 1025),
        ("vaults", "display_name", ""),
        ("vaults", "display_name", "n" * 256),
        ("vaults", "name", "vaults have none"),
        ("environments", "scope", "account"),
    ],
    indirect=["kind"],
    ids=lambda value: value[:16],
)
def test_field_limits(kind, refused, field, value):
    assert refused(kind.new, extra_body={field: value})["message"].startswith(f"{field}: ")
