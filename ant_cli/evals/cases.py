"""A case: a message, how its session is set up, and what must be true of the run."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ant_cli.evals.case_values import CaseValue, Fields, Source
from ant_cli.evals.check_syntax import read_agent, read_check
from ant_cli.evals.checks import Check, CommandCheck, FileCheck, Who, terms_of
from ant_cli.evals.rows import LITERAL_BRACES, first_placeholder, read_rows
from ant_cli.kinds import ENVIRONMENT, MEMORY_STORE, VAULT, Kind, kind_of_id
from ant_cli.problems import Location, Problem, failure, has_errors, warning
from ant_cli.project.discover import Files
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import CASES_FOLDER
from ant_cli.project.text_files import read_text, unreadable
from ant_cli.sessions.driver.request import MAX_RUBRIC_CHARACTERS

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
    token: str = field(default="", repr=False)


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
    # Of what it attaches and allows.
    setup_digest: str
    # Its name by its row's place in the file, which is all that some stored results have.
    numbered_name: str
    # What its commands inherit.
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def input_digest(self) -> str:
        """Of what the agent is given. A stored run says nothing of a case that has since got another."""
        return self._message_digest + self.setup_digest

    @property
    def digest(self) -> str:
        return body_hash([self._message_digest, list(map(terms_of, self.checks))]) + self.setup_digest

    @property
    def _message_digest(self) -> str:
        canned = {name: tool.result for name, tool in self.tools.items()}
        return body_hash([self.message, canned, self.rubric, [path.name for path in self.files]])

    def needs_outputs_beyond(self, names: Collection[str]) -> bool:
        """A command or a pattern may look at any."""
        return any(
            isinstance(check, CommandCheck) or (isinstance(check, FileCheck) and check.pattern not in names)
            for check in self.checks
        )

    def fits(self, stored_digest: str) -> bool:
        """Either of its digests. Results from 0.2 hold only their first part."""
        return self.input_digest.startswith(stored_digest) or self.digest.startswith(stored_digest)

    def repeated(self, runs: int) -> "Case":
        """The same share of them must pass."""
        return replace(self, runs=runs, needed=math.ceil(self.needed * runs / self.runs))


def stored_names(cases: Sequence[Case], digests: Mapping[str, str]) -> dict[str, str]:
    """By today's name, the other name that stored results have for a row, given the digest of each.

    A row with no id is renamed by any edit, and 0.2 numbered such rows. A blank digest is of a row never run.
    """
    names = {case.name for case in cases}
    unclaimed: dict[tuple[str, str], list[str]] = {}
    for name, digest in digests.items():
        if name not in names and "[" in name:
            unclaimed.setdefault((name.partition("[")[0], digest or name), []).append(name)
    found = {}
    for case in (case for case in cases if unclaimed and case.name not in digests):
        whole = (case.digest, case.input_digest)
        keys = (*whole, *(it.removesuffix(case.setup_digest) for it in whole), case.numbered_name)
        if same := next(
            filter(None, (unclaimed.get((case.name.partition("[")[0], it)) for it in keys)), None
        ):
            found[case.name] = same.pop(0)
    return found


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
        given = CaseValue(document.data, "a case", Location(path, 1), replace(source, text=read_text(path)))
        rows = given.members().get("rows")
        for row in read_rows(rows.path()) if rows else [None]:
            with source.collecting():
                yield _case(replace(given, source=replace(given.source, row=row)), document.prose)
            if has_errors(found) and len(found) >= _MOST_BAD_ROWS:
                break
    problems.extend(dict.fromkeys(found))


def case_name(path: Path, files: Files) -> str:
    """The same whichever paths the eval was given, so that results can be compared."""
    key = files.layout.key_for(path)
    return key.removeprefix("./").removeprefix(f"{CASES_FOLDER}/").removesuffix(path.suffix)


def _case(given: CaseValue, prose: str) -> Case:
    source, fields = given.source, given.fields(*KEYS)
    runs = fields.get("runs", lambda it: it.count(1, MAX_RUNS), 0 if "runs" in fields else DEFAULT_RUNS)
    if prose and not (message := given.filled(prose)).strip() and source.row:
        raise failure("this row leaves the message blank", "give it a value", source.row.location)
    if not source.row:
        source.problems.extend(_unfilled(fields, prose))
    known_problems = len(source.problems)
    checks = tuple(filter(None, fields.each("checks", read_check)))
    if not (checks or "rubric" in fields or fields.has_strangers or source.problems[known_problems:]):
        said = (
            "this row leaves nothing to check"
            if source.row and "checks" in fields
            else "the case has no checks"
        )
        remedy = "add `checks:` or a `rubric`; `answer: {matches: .}` takes any answer"
        source.problems.append(Problem(said, remedy, source.row.location if source.row else given.location))
    name, files, repos = case_name(source.path, source.files), _files(fields), fields.each("repo", _repo)
    allow = fields.each("allow", CaseValue.text)
    setup = [[source.digests[path] for path in files], [[repo.url, repo.ref] for repo in repos], list(allow)]
    return Case(
        name=f"{name}[{source.row.label}]" if source.row else name,
        numbered_name=f"{name}[{source.row.number}]" if source.row else name,
        setup_digest=body_hash(setup)[:10],
        path=source.path,
        message=prose and message,
        checks=checks,
        tags=fields.each("tags", CaseValue.text),
        runs=runs,
        needed=fields.get("pass", lambda it: it.count(1, runs or MAX_RUNS), runs),
        strict=fields.get("strict", CaseValue.flag, False),
        budget_cents=fields.get("budget", CaseValue.cents, DEFAULT_BUDGET_CENTS),
        timeout=fields.get("timeout", CaseValue.seconds, DEFAULT_TIMEOUT_SECONDS),
        allow=allow,
        tools=fields.get("tools", _tools, {}),
        environment=fields.get("environment", lambda it: _named(it, ENVIRONMENT), None),
        vaults=fields.each("vaults", lambda it: _named(it, VAULT)),
        memory=fields.each("memory", _memory),
        files=files,
        repos=repos,
        rubric=fields.get("rubric", _rubric, None),
        # Last, since without it there is no case, and the rest should be checked all the same.
        agent=read_agent(fields.require("agent", example=_EXAMPLE_AGENT)),
    )


def _unfilled(fields: Fields, prose: str) -> Iterator[Problem]:
    """A message may be about a template. A check that the answer lacks a placeholder would always pass."""
    remedy = f"add `rows: ./FILE.jsonl`, or write {LITERAL_BRACES} for the braces themselves"
    if (checks := fields.members.get("checks")) and (found := first_placeholder(checks.value)):
        yield Problem(f"the case has no rows to fill {found} from", remedy, checks.location)
    elif found := first_placeholder(prose):
        yield warning(f"the case has no rows, so {found} is sent as it is", remedy, fields.holder.location)


def _named(given: CaseValue, kind: Kind) -> Named:
    if kind_of_id(given.text()) is kind:
        return Named(given.text(), given.location)
    return Named(given.source.files.layout.key_for(given.resource(kind)), given.location)


def _memory(given: CaseValue) -> Named:
    text = given.template()
    store = _named(replace(given, value=re.sub(r":r[ow]$", "", text)), MEMORY_STORE)
    return replace(store, writable=text.endswith(":rw"))


def _attachment(given: CaseValue) -> Path:
    if (path := given.path()) not in given.source.digests:
        try:
            with path.open("rb") as file:
                given.source.digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise unreadable(path, error) from None
    return path


def _files(fields: Fields) -> Sequence[Path]:
    paths = fields.each("files", _attachment)
    for name, times in Counter(path.name for path in paths).items():
        if times > 1:
            clash = fields.members["files"].wrong(
                f"has two called {name}", "they go in one folder: rename one"
            )
            fields.holder.source.problems.extend(clash.problems)
    return paths


def _repo(given: CaseValue) -> Repo:
    fields = given.fields("url", "token_env", short="url")
    address = fields.require("url", example=_EXAMPLE_REPO)
    url, _, ref = address.text().partition("#")
    if not re.fullmatch(r"https://[^/@\s]+/[^/\s]+/[^/?\s]+/?", url):
        raise address.wrong("is not a repository's https URL, with no token in it", _EXAMPLE_REPO)
    return Repo(url, ref, fields.get("token_env", CaseValue.text, None), given.location)


def _rubric(given: CaseValue) -> str:
    if not (text := given.filled(read_text(given.path())).strip()):
        raise given.wrong("names an empty file", "write in it what a good result is")
    if len(text) > MAX_RUBRIC_CHARACTERS:
        raise given.wrong(f"is over the API's limit of {MAX_RUBRIC_CHARACTERS:,} characters", "shorten it")
    return text


def _tools(given: CaseValue) -> dict[str, Tool]:
    tools = {}
    for name, member in given.members().items():
        with given.source.collecting():
            fields = member.fields("result", "command")
            answer = fields.require(
                "result", "command", example="write `{result: TEXT}` or `{command: ./PATH}`"
            )
            if "result" in fields and "command" in fields:
                raise member.wrong("has both a `result` and a `command`", "keep one")
            if answer.name == "command":
                tools[name] = Tool("", answer.command(), member.location)
            elif isinstance(answer.value, dict | list | bool):
                tools[name] = Tool(json.dumps(answer.data(), ensure_ascii=False), (), member.location)
            else:
                tools[name] = Tool(answer.filled(answer.template()), (), member.location)
    return tools
