"""A case: a message, how its session is set up, and what must be true of the run."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ant_cli.driver.request import MAX_RUBRIC_CHARACTERS
from ant_cli.evals.check_syntax import read_agent, read_check
from ant_cli.evals.checks import Check, Who, terms_of
from ant_cli.evals.rows import first_placeholder, read_rows
from ant_cli.evals.written import Fields, Source, Written
from ant_cli.kinds import ENVIRONMENT, MEMORY_STORE, VAULT, Kind, kind_of_id
from ant_cli.problems import Location, Problem, failure, has_errors, warning
from ant_cli.project.discover import Files
from ant_cli.project.hashing import body_hash
from ant_cli.project.places import CASES_FOLDER
from ant_cli.project.text_files import read_text

DEFAULT_RUNS = 3
MAX_RUNS = 1000
DEFAULT_BUDGET_CENTS = 100
DEFAULT_TIMEOUT_SECONDS = 600.0
KEYS = (
    *("agent", "checks", "rows", "tags", "runs", "pass", "strict", "budget", "timeout", "allow", "tools"),
    *("environment", "vaults", "memory", "files", "repo", "rubric"),
)
_EXAMPLE_AGENT = "add a line such as `agent: ../agents/lead.md`"
_EXAMPLE_REPO = "write `repo: {url: https://github.com/OWNER/NAME#REF, token_env: VARIABLE}`"
_MOST_BAD_ROWS = 10


@dataclass(frozen=True)
class Named:
    """A resource that the session is given: a file's key, or an id."""

    key: str
    location: Location
    writable: bool = False


@dataclass(frozen=True)
class Repo:
    url: str
    ref: str
    token_variable: str | None
    location: Location

    @property
    def token(self) -> str:
        return os.environ.get(self.token_variable or "", "")


@dataclass(frozen=True)
class Tool:
    """A canned result, or else a command that gives one."""

    result: str
    argv: Sequence[str]
    location: Location


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    path: Path
    message: str
    agent: Who
    checks: Sequence[Check]
    tags: Sequence[str]
    runs: int
    needed: int
    # Any run that fails fails the eval, whatever a baseline did.
    strict: bool
    budget_cents: int
    timeout: float
    allow: Sequence[str]
    tools: Mapping[str, Tool]
    environment: Named | None
    vaults: Sequence[Named]
    memory: Sequence[Named]
    files: Sequence[Path]
    repos: Sequence[Repo]
    rubric: str | None

    @property
    def input_digest(self) -> str:
        """Of what the agent is given. A stored run says nothing of a case that has since got another."""
        canned = {name: tool.result for name, tool in self.tools.items()}
        return body_hash([self.message, canned, self.rubric, [path.name for path in self.files]])

    @property
    def digest(self) -> str:
        return body_hash([self.input_digest, list(map(terms_of, self.checks))])

    def repeated(self, runs: int) -> "Case":
        """The same share of them must pass."""
        return replace(self, runs=runs, needed=math.ceil(self.needed * runs / self.runs))


def read_cases(path: Path, files: Files, problems: list[Problem]) -> Iterator[Case]:
    """One, or one for each row."""
    found: list[Problem] = []
    source = Source(path, "", files, found)
    with source.collecting():
        document = files.document(path)
        found.extend(document.problems)
        if document.prose_only:
            remedy = "start the file with a `---` line, then `agent:` and `checks:`, then another `---`"
            raise failure("a case starts with frontmatter", remedy, Location(path, 1))
        if not document.prose:
            found.append(Problem("the case has no message", "write it under the frontmatter", Location(path)))
        written = Written(document.data, "a case", Location(path, 1), replace(source, text=read_text(path)))
        rows = written.members().get("rows")
        for row in read_rows(rows.path()) if rows else [None]:
            with source.collecting():
                yield _case(replace(written, source=replace(written.source, row=row)), document.prose)
            if has_errors(found) and len(found) >= _MOST_BAD_ROWS:
                break
    problems.extend(dict.fromkeys(found))


def case_name(path: Path, files: Files) -> str:
    """The same whichever paths the eval was given, so that results can be compared."""
    key = files.layout.key_for(path)
    return key.removeprefix("./").removeprefix(f"{CASES_FOLDER}/").removesuffix(path.suffix)


def _case(written: Written, prose: str) -> Case:
    source, fields = written.source, written.fields(*KEYS)
    runs = fields.get("runs", lambda it: it.count(1, MAX_RUNS), 0 if "runs" in fields else DEFAULT_RUNS)
    if not (
        "rubric" in fields
        or ("checks" in fields and fields.members["checks"].items())
        or fields.has_strangers
    ):
        said = "the case has no checks, so it passes whenever the turn finishes"
        source.problems.append(warning(said, "add `checks:` or a `rubric`", written.location))
    if not source.row and "checks" in fields:
        written_checks = fields.members["checks"]
        if unfilled := first_placeholder(str(written_checks.value)):
            said = f"the case has no rows, so its checks look for {unfilled} itself"
            source.problems.append(warning(said, "add `rows: ./FILE.jsonl`", written_checks.location))
    if prose and not (message := written.filled(prose)).strip() and source.row:
        raise failure("this row leaves the message blank", "give it a value", source.row.location)
    return Case(
        name=case_name(source.path, source.files) + (f"[{source.row.label}]" if source.row else ""),
        path=source.path,
        message=prose and message,
        checks=fields.each("checks", read_check),
        tags=fields.each("tags", Written.text),
        runs=runs,
        needed=fields.get("pass", lambda it: it.count(1, runs or MAX_RUNS), runs),
        strict=fields.get("strict", Written.flag, False),
        budget_cents=fields.get("budget", Written.cents, DEFAULT_BUDGET_CENTS),
        timeout=fields.get("timeout", Written.seconds, DEFAULT_TIMEOUT_SECONDS),
        allow=fields.each("allow", Written.text),
        tools=fields.get("tools", _tools, {}),
        environment=fields.get("environment", lambda it: _named(it, ENVIRONMENT), None),
        vaults=fields.each("vaults", lambda it: _named(it, VAULT)),
        memory=fields.each("memory", _memory),
        files=_files(fields),
        repos=fields.each("repo", _repo),
        rubric=fields.get("rubric", _rubric, None),
        # Last, since without it there is no case, and the rest should be checked all the same.
        agent=read_agent(fields.require("agent", example=_EXAMPLE_AGENT)),
    )


def _named(written: Written, kind: Kind) -> Named:
    if kind_of_id(written.text()) is kind:
        return Named(written.text(), written.location)
    return Named(written.source.files.layout.key_for(written.resource(kind)), written.location)


def _memory(written: Written) -> Named:
    text = written.template()
    store = _named(replace(written, value=re.sub(r":r[ow]$", "", text)), MEMORY_STORE)
    return replace(store, writable=text.endswith(":rw"))


def _files(fields: Fields) -> Sequence[Path]:
    paths = fields.each("files", Written.path)
    for name, times in Counter(path.name for path in paths).items():
        if times > 1:
            clash = fields.members["files"].wrong(
                f"has two called {name}", "they go in one folder: rename one"
            )
            fields.holder.source.problems.extend(clash.problems)
    return paths


def _repo(written: Written) -> Repo:
    fields = written.fields("url", "token_env", short="url")
    given = fields.require("url", example=_EXAMPLE_REPO)
    url, _, ref = given.text().partition("#")
    if not re.fullmatch(r"https://[^/@\s]+/[^/\s]+/[^/?\s]+/?", url):
        raise given.wrong("is not a repository's https URL, with no token in it", _EXAMPLE_REPO)
    return Repo(url, ref, fields.get("token_env", Written.text, None), written.location)


def _rubric(written: Written) -> str:
    if not (text := read_text(written.path()).strip()):
        raise written.wrong("names an empty file", "write in it what a good result is")
    if len(text) > MAX_RUBRIC_CHARACTERS:
        raise written.wrong(f"is over the API's limit of {MAX_RUBRIC_CHARACTERS:,} characters", "shorten it")
    return text


def _tools(written: Written) -> dict[str, Tool]:
    tools = {}
    for name, member in written.members().items():
        with written.source.collecting():
            fields = member.fields("result", "command")
            given = fields.require(
                "result", "command", example="write `{result: TEXT}` or `{command: ./PATH}`"
            )
            if "result" in fields and "command" in fields:
                raise member.wrong("has both a `result` and a `command`", "keep one")
            if given.name == "command":
                tools[name] = Tool("", given.command(), member.location)
            elif isinstance(given.value, dict | list | bool):
                tools[name] = Tool(json.dumps(given.data(), ensure_ascii=False), (), member.location)
            else:
                tools[name] = Tool(given.filled(given.template()), (), member.location)
    return tools
