import io
import zipfile

import pytest

TOOLSET = {"type": "agent_toolset_20260401"}


def manifest(folder="tidy", frontmatter="name: tidy\ndescription: Tidies."):
    return (f"{folder}/SKILL.md", f"---\n{frontmatter}\n---\nGo.\n".encode())


def test_an_upload_downloads_as_the_same_bytes(api):
    files = [manifest(), ("tidy/ref/é.bin", bytes(range(256))), ("tidy/empty", b"")]
    skill = api.skills.create(files=files, display_name="Tidy up")

    download = api.skills.versions.download(skill.latest_version_id, skill_id=skill.id)

    archive = zipfile.ZipFile(io.BytesIO(download.read()))
    assert [(name, archive.read(name)) for name in archive.namelist()] == files
    assert skill.display_name == "Tidy up"
    assert list(api.skills.list(source="custom")) == [api.skills.retrieve(skill.id)] == [skill]
    assert list(api.skills.list(source="anthropic")) == []


@pytest.mark.parametrize(
    "file",
    [
        manifest(),
        manifest(frontmatter="description: Tidies."),
        ("tidy/SKILL.md", b"\xef\xbb\xbf---\r\nname: tidy\r\ndescription: Tidies.\r\n---\r\n"),
    ],
)
def test_the_name_and_description_come_from_the_upload(api, file):
    skill = api.skills.create(files=[file])

    version = api.skills.versions.retrieve("latest", skill_id=skill.id)

    assert (skill.display_name, version.name, version.description) == ("tidy", "tidy", "Tidies.")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ([("SKILL.md", b"")], "plain path"),
        ([manifest(), ("tidy/../x", b"")], "plain path"),
        ([manifest(), manifest()], "duplicate"),
        ([manifest(), ("other/x", b"")], "one top-level folder"),
        ([("tidy/ref/SKILL.md", b"")], "must hold SKILL.md"),
        ([manifest(), ("tidy/ref/SKILL.md", b"")], "only one SKILL.md"),
        ([manifest(frontmatter="description: Fills a <Panel>.")], "XML tags"),
        ([("tidy/SKILL.md", b"Go.")], "frontmatter"),
        ([("tidy/SKILL.md", b"\xff")], "UTF-8"),
        ([manifest(frontmatter="name: [")], "frontmatter"),
        ([manifest("other")], "must have the name"),
        *(([manifest(name, "description: d")], "SKILL.md name") for name in ("Tidy", "my-claude", "n" * 65)),
        ([manifest(frontmatter="name: tidy")], "description"),
        ([manifest(frontmatter="description: " + "d" * 1025)], "description"),
    ],
)
def test_bad_uploads(api, refused, files, reason):
    message = refused(api.skills.create, files=files)["message"]

    assert message.startswith("files")
    assert reason in message


def test_latest_follows_uploads_and_deletions(api, refused):
    skill = api.skills.create(files=[manifest()])
    versions, first_id = api.skills.versions, skill.latest_version_id

    second = versions.create(skill.id, files=[manifest()])
    assert api.skills.retrieve(skill.id).latest_version_id == second.id
    assert [version.id for version in versions.list(skill.id, limit=1)] == [second.id, first_id]

    versions.delete(second.id, skill_id=skill.id)
    assert versions.retrieve("latest", skill_id=skill.id).id == first_id
    assert "only version" in refused(versions.delete, first_id, skill_id=skill.id)["message"]


def test_the_name_cannot_change(api, refused):
    skill = api.skills.create(files=[manifest()])

    refused(api.skills.versions.create, skill.id, files=[manifest("other", "description: d")])


def test_deleting_a_skill_takes_its_versions_and_spares_a_namesake(api, refused):
    skill, namesake = (api.skills.create(files=[manifest()]) for _ in range(2))

    assert api.skills.delete(skill.id).skill_id == skill.id

    refused(api.skills.versions.retrieve, skill.latest_version_id, skill_id=skill.id, status=404)
    assert list(api.skills.list()) == [namesake]


def test_an_agent_can_pin_only_the_skills_own_versions(api, new_agent, refused):
    skill, other = (api.skills.create(files=[manifest()]) for _ in range(2))

    def using(version):
        reference = {"type": "custom", "skill_id": skill.id, "version": version}
        return new_agent(skills=[reference], tools=[{"type": "agent_toolset_20260401"}])

    assert using(skill.latest_version_id).skills[0].version == skill.latest_version_id
    assert refused(using, other.latest_version_id)["message"].startswith("skills[0].version: ")


def test_an_upload_is_under_30_megabytes(api, refused):
    halves = [(f"tidy/{name}", bytes(15 * 2**20)) for name in "ab"]

    assert "30 MB" in refused(api.skills.create, files=[manifest(), *halves])["message"]


def test_a_comparison_is_not_an_xml_tag(api):
    assert api.skills.create(files=[manifest(frontmatter="description: For < 5 files, or > 50.")]).id


@pytest.mark.parametrize("tools", [[], [TOOLSET | {"configs": [{"name": "read", "enabled": False}]}]])
def test_skills_need_read_only_once_a_session_starts(new_agent, new_session, refused, tools):
    agent = new_agent(skills=[{"type": "anthropic", "skill_id": "pdf"}], tools=tools)
    lead = new_agent(multiagent={"type": "coordinator", "agents": [agent.id]})

    for each in (agent, lead):
        assert f"{agent.id} has skills, which need the read tool" in refused(new_session, each)["message"]
    session = new_session({"type": "agent_with_overrides", "id": agent.id, "tools": [TOOLSET]})
    refused(session.api.update, session.id, agent={"tools": tools})


def test_two_skills_with_one_name_refuse_a_session(api, new_agent, new_session, refused):
    one, two = ({"type": "custom", "skill_id": api.skills.create(files=[manifest()]).id} for _ in range(2))
    agent = new_agent(skills=[one, two], tools=[TOOLSET])

    assert "2 skills named tidy" in refused(new_session, agent)["message"]
    member = new_agent(skills=[two], tools=[TOOLSET])
    new_session(
        new_agent(skills=[one], tools=[TOOLSET], multiagent={"type": "coordinator", "agents": [member.id]})
    )
