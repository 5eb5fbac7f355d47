"""Skills by URL, from a stand-in for GitHub on loopback."""

import hashlib
import io
import shutil
import tarfile

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from ant_cli.emulator import serve
from tests.support.network import Network
from tests.support.workspace import TOOLSET

URL = "https://github.com/acme/skills/tree/release/v%231/tools/tidy"


def manifest(steps):
    return f"---\nname: tidy\ndescription: Tidies.\n---\n{steps}\n"


class GitHub(Network):
    def __init__(self):
        self.refs, self.tarballs = {}, {}
        routes = [
            Route("/repos/acme/skills/commits/{ref:path}", self._commit),
            Route(
                "/repos/acme/skills/tarball/{sha}",
                lambda r: RedirectResponse(f"/codeload/{r.path_params['sha']}"),
            ),
            Route("/codeload/{sha}", lambda request: Response(self.tarballs[request.path_params["sha"]])),
        ]
        super().__init__(Starlette(routes=routes))

    def push(self, ref, files):
        sha = self.refs[ref] = hashlib.sha1(repr(files).encode()).hexdigest()
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(f"acme-skills-{sha[:7]}/{name}")
                member.size, member.type = (
                    (0, tarfile.SYMTYPE) if text is None else (len(text), tarfile.REGTYPE)
                )
                archive.addfile(member, io.BytesIO((text or "").encode()))
        self.tarballs[sha] = buffer.getvalue()
        return sha

    def _commit(self, request):
        sha = self.refs.get(request.path_params["ref"])
        return JSONResponse({"sha": sha}, 200 if sha else 422)


@pytest.fixture
def github(monkeypatch):
    stand_in = GitHub()
    with serve(stand_in) as url:
        monkeypatch.setenv("ANT_GITHUB_API_URL", url)
        yield stand_in


def test_a_url_skill_stays_at_its_commit_until_upgraded(project, github, monkeypatch, tmp_path):
    monkeypatch.setenv("GH_TOKEN", "github-secret")
    others = {
        "README.md": "x",
        "tools/tidy/link": None,
        "tools/tidy/../../escape": "x",
        "tools/tidy/.env": "x",
    }
    first = github.push("release/v#1", {"tools/tidy/SKILL.md": manifest("Sweep."), **others})
    project.agent("a", tools=[TOOLSET], skills=[URL])

    assert "files: [SKILL.md]\n" in project.apply().out
    assert (project.entry(URL)["revision"], project.entry(URL)["subpath"]) == (first, "tools/tidy")
    assert github.requests[0].headers["authorization"] == "Bearer github-secret"

    second = github.push("release/v#1", {"tools/tidy/SKILL.md": manifest("Mop.")})
    github.requests.clear()
    project.assert_converged()
    assert github.requests == []
    shutil.rmtree(tmp_path / "cache")
    project.assert_converged()

    assert project.apply("--upgrade").rows("updated") == [URL, "./agents/a.md"]
    assert project.entry(URL)["revision"] == second

    project.agent("a")
    assert project.apply("--prune").rows("deleted") == [URL]


@pytest.mark.parametrize(
    "url",
    ["https://www.github.com/acme/skills.git", "https://github.com/acme/skills/blob/{sha}/SKILL.md"],
)
def test_a_repository_can_be_the_skill(project, github, url):
    url = url.format(sha=github.push("HEAD", {"SKILL.md": manifest("Sweep.")}))
    project.agent("a", tools=[TOOLSET], skills=[url])
    assert project.apply().rows("created") == [url, "./agents/a.md"]
    assert "subpath" not in project.entry(url)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("https://example.com/acme/skills", "not the URL of a folder on GitHub"),
        ("https://github.com/acme/skills/tree/main/../x", "not the URL of a folder on GitHub"),
        ("https://github.com/acme/skills/tree/nope/x", "no such repository, branch or tag"),
        ("https://github.com/acme/skills/tree/main/docs", "there is no SKILL.md"),
        ("https://github.com/acme/skills/tree/damaged", "archive of the repository is damaged"),
        ("https://github.com/acme/skills/tree/limited", "set GITHUB_TOKEN"),
    ],
)
def test_a_bad_url_is_reported_at_its_line(project, github, url, said):
    github.push("main", {"docs/a.md": "x"})
    github.tarballs[github.push("damaged", {})] = b"<html>"
    github.fail("GET .*/limited", 403)
    project.agent("a", skills=[url], tools=[TOOLSET])

    errors = project.apply(code=1).err

    assert errors.startswith(f"agents/a.md:4:3: error: {url}: ")
    assert said in errors


def test_a_run_warns_of_edits_without_downloading_a_skill(project, github, tmp_path):
    github.push("release/v#1", {"tools/tidy/SKILL.md": manifest("Sweep.")})
    project.agent("a", tools=[TOOLSET], skills=[URL])
    project.resource("environments/box.yaml", name="box")
    project.apply()
    shutil.rmtree(tmp_path / "cache")
    github.requests.clear()

    assert project.ant("sessions", "create", "a").err == ""
    project.replace("agents/a.md", "Work.", "Rest.")
    assert "without the edits to ./agents/a.md\n" in project.ant("sessions", "create", "a").err
    assert github.requests == []
