import pytest

NO_PACKAGES = {"type": "packages", "apt": [], "cargo": [], "gem": [], "go": [], "npm": [], "pip": []}
CLOSED = {"type": "limited", "allow_mcp_servers": False, "allow_package_managers": False, "allowed_hosts": []}


def cloud(**fields):
    return {"type": "cloud", **fields}


def limited(**fields):
    return {"type": "limited", **fields}


@pytest.fixture
def create(api):
    return lambda **fields: api.environments.create(name="box", **fields)


def test_defaults(create):
    environment = create()

    assert environment.config.to_dict() == cloud(networking={"type": "unrestricted"}, packages=NO_PACKAGES)
    assert (environment.description, environment.scope) == (None, "organization")


STORED = CLOSED | {"allow_package_managers": True, "allowed_hosts": ["a.com"]}


@pytest.mark.parametrize(
    ("sent", "networking", "pip"),
    [
        (None, STORED, ["rich"]),
        (cloud(), STORED, ["rich"]),
        (cloud(networking=limited(allowed_hosts=None)), STORED, ["rich"]),
        (cloud(networking=limited(allowed_hosts=[])), STORED | {"allowed_hosts": []}, ["rich"]),
        (cloud(networking=limited(allowed_hosts=["B.Com"])), STORED | {"allowed_hosts": ["b.com"]}, ["rich"]),
        (cloud(networking={"type": "unrestricted"}), {"type": "unrestricted"}, ["rich"]),
        (cloud(packages={"npm": []}), STORED, ["rich"]),
        (cloud(networking=CLOSED, packages={"pip": []}), CLOSED, []),
    ],
)
def test_omitted_config_is_kept(api, create, sent, networking, pip):
    environment = create(config=cloud(networking=STORED, packages={"pip": ["rich"]}))

    updated = api.environments.update(environment.id, config=sent)

    assert updated.config.to_dict() == cloud(networking=networking, packages=NO_PACKAGES | {"pip": pip})


def test_packages_need_their_managers_allowed(api, create, refused):
    environment = create(config=cloud(packages={"pip": ["rich"]}))

    error = refused(api.environments.update, environment.id, config=cloud(networking=limited()))

    assert error["message"].startswith("config.packages: ")


def test_an_empty_string_deletes_a_metadata_key_but_is_a_description(api, create):
    environment = create(description="A box.", metadata={"team": "a"})

    updated = api.environments.update(environment.id, description="", metadata={"team": ""})

    assert (updated.description, updated.metadata) == ("", {})
    assert api.environments.update(environment.id, description=None).description is None


def test_refusals_carry_error_codes(api, create, refused):
    environment = create(config={"type": "self_hosted"})

    def code(**fields):
        return refused(api.environments.update, environment.id, **fields)["details"]["error_code"]

    assert code(config=cloud()) == "invalid_config_type_change"
    assert code(metadata={"k" * 65: "v"}) == "invalid_metadata"
    api.environments.archive(environment.id)
    assert code(name="other") == "environment_archived"


def test_a_worker_counts_for_30_seconds_after_it_polls(api, skip, refused):
    work, mine = (
        api.environments.work,
        api.environments.create(name="mine", config={"type": "self_hosted"}).id,
    )
    assert work.stats(mine).workers_polling == 0

    assert [work.poll(mine, anthropic_worker_id=worker) for worker in "aba"] == [None] * 3
    assert work.stats(mine).workers_polling == 2

    skip(31)
    assert work.stats(mine).workers_polling == 0
    refused(work.stats, api.environments.create(name="cloud").id)
