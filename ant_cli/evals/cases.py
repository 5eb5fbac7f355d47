"""A case: its messages, how its session is set up, and what must be true of the run."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ant_cli.evals.case_values import CaseValue, Fields, Source
from ant_cli.evals.check_syntax import read_agent, read_check, read_turn_check
from ant_cli.evals.checks import AgentRef, Check, FileCheck, flattened, for_turn, reads_outputs, terms_of
from ant_cli.evals.rows import placeholders, read_rows
from ant_cli.evals.tools import ToolEntry, read_tools, terms_of_tools
from ant_cli.kinds import ENVIRONMENT, MEMORY_STORE, VAULT, Kind, kind_of_id
from ant_cli.problems import Location, Problem, failure, has_errors
from ant_cli.project.discover import Files
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import CASES_FOLDER
from ant_cli.project.text_files import read_text, unreadable
from ant_cli.sessions.driver.request import MAX_RUBRIC_CHARACTERS, Message, refuse_short_hash
from ant_cli.values import Json

DEFAULT_RUNS = 3
MAX_RUNS = 1000
MAX_TURNS = 100
DEFAULT_BUDGET_CENTS = 100
DEFAULT_TIMEOUT_SECONDS = 600.0
KEYS = (
    *("agent", "checks", "rows", "tags", "runs", "pass", "strict", "budget", "timeout", "allow", "tools"),
    *("environment", "vaults", "memory", "files", "repo", "rubric", "turns"),
)
_EXAMPLE_AGENT = "add a line such as `agent: ../agents/lead.md`"
_EXAMPLE_REPO = "write `repo: {url: https://github.com/OWNER/NAME#REF, token_env: VARIABLE}`"
_MOST_BAD_ROWS = 10
# The API's limit.
_MOST_ITERATIONS = 20


@dataclass(frozen=True)
class ResourceRef:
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


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    path: Path
    # One for each turn.
    messages: Sequence[Message]
    agent: AgentRef
    # Those of each turn, and then those of the whole session.
    checks: Sequence[Check]
    tags: Sequence[str]
    runs: int
    needed: int
    # Any run that fails fails the eval, whatever a baseline did.
    strict: bool
    budget_cents: int
    timeout: float
    allow: Sequence[str]
    tools: Mapping[str, Sequence[ToolEntry]]
    environment: ResourceRef | None
    vaults: Sequence[ResourceRef]
    memory: Sequence[ResourceRef]
    files: Sequence[Path]
    repos: Sequence[Repo]
    # What it attaches and allows.
    setup: Json
    # Its name by its row's place in the file, which is all that some stored results have.
    numbered_name: str
    # What its commands inherit.
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def setup_digest(self) -> str:
        return body_hash(self.setup)[:10]

    @property
    def input_digest(self) -> str:
        """Of what the agent is given. A stored run says nothing of a case that has since got another."""
        return self._message_digest + self.setup_digest

    @property
    def digest(self) -> str:
        return body_hash([self._message_digest, list(map(terms_of, self.checks))]) + self.setup_digest

    @property
    def _message_digest(self) -> str:
        first, names = self.messages[0], [path.name for path in self.files]
        # Left out where a case has no more to it, so that it keeps the digest that stored results have.
        is_plain = self.messages == [Message(first.text, first.rubric)]
        more = [] if is_plain else [it.event for it in self.messages]
        return body_hash([first.text, terms_of_tools(self.tools), first.rubric, names, *more])

    def needs_outputs_beyond(self, names: Collection[str]) -> bool:
        """A command, a judge or a pattern may look at any."""
        return any(
            reads_outputs(check) and not (isinstance(check, FileCheck) and check.pattern in names)
            for check in flattened(self.checks)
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
        candidates = (unclaimed.get((case.name.partition("[")[0], key)) for key in keys)
        if same := next(filter(None, candidates), None):
            found[case.name] = same.pop(0)
    return found


def read_cases(
    path: Path, files: Files, environ: Mapping[str, str], problems: list[Problem]
) -> Iterator[Case]:
    """One, or one for each row."""
    found: list[Problem] = []
    source = Source(path, "", files, environ, found)
    with source.collecting():
        document = files.document(path)
        found.extend(document.problems)
        if document.prose_only:
            remedy = "start the file with a `---` line, then `agent:` and `checks:`, then another `---`"
            raise failure("a case starts with frontmatter", remedy, Location(path, 1))
        source.text, name = read_text(path), case_name(path, files)
        given = CaseValue(document.data, "a case", Location(path, 1), source)
        first_line = source.text.count("\n", 0, max(source.text.rfind(document.prose), 0)) + 1
        prose = CaseValue(document.prose, "a message", Location(path, first_line), source)
        rows = given.members().get("rows")
        used = set(placeholders(source.text))
        for source.row in read_rows(rows.path(), used) if rows else [None]:
            with source.collecting():
                yield _case(name, given, prose)
            if has_errors(found) and len(found) >= _MOST_BAD_ROWS:
                break
    problems.extend(dict.fromkeys(found))


def case_name(path: Path, files: Files) -> str:
    """The same whichever paths the eval was given, so that results can be compared."""
    key = files.layout.key_for(path)
    return key.removeprefix("./").removeprefix(f"{CASES_FOLDER}/").removesuffix(path.suffix)


def _case(name: str, given: CaseValue, prose: CaseValue) -> Case:
    source, fields = given.source, given.fields(*KEYS)
    runs = fields.get("runs", lambda it: it.count(1, MAX_RUNS), 0 if "runs" in fields else DEFAULT_RUNS)
    known_problems = len(source.problems)
    messages, checks = _turns(fields, prose)
    checks += filter(None, fields.each("checks", read_check))
    has_rubric = any(message.rubric for message in messages)
    if not (checks or has_rubric or fields.has_unknown_keys or source.problems[known_problems:]):
        said = (
            "this row leaves nothing to check"
            if source.row and "checks" in fields
            else "the case has no checks"
        )
        remedy = "add `checks:` or a `rubric`; `answer: {matches: .}` takes any answer"
        source.problems.append(Problem(said, remedy, source.row.location if source.row else given.location))
    files, repos = _files(fields), fields.each("repo", _repo)
    allow = fields.each("allow", CaseValue.text)
    setup = [[source.digests[path] for path in files], [[repo.url, repo.ref] for repo in repos], list(allow)]
    return Case(
        name=f"{name}[{source.row.label}]" if source.row else name,
        numbered_name=f"{name}[{source.row.number}]" if source.row else name,
        setup=setup,
        path=source.path,
        messages=messages,
        checks=checks,
        tags=fields.each("tags", CaseValue.text),
        runs=runs,
        needed=_needed(fields, runs),
        strict=fields.get("strict", CaseValue.flag, False),
        budget_cents=fields.get("budget", CaseValue.cents, DEFAULT_BUDGET_CENTS),
        timeout=fields.get("timeout", CaseValue.seconds, DEFAULT_TIMEOUT_SECONDS),
        allow=allow,
        tools=fields.get("tools", read_tools, {}),
        environment=fields.get("environment", lambda it: _named(it, ENVIRONMENT), None),
        vaults=fields.each("vaults", lambda it: _named(it, VAULT)),
        memory=fields.each("memory", _memory),
        files=files,
        repos=repos,
        environ=source.environ,
        # Last, since without it there is no case, and the rest should be checked all the same.
        agent=fields.require("agent", example=_EXAMPLE_AGENT).read(read_agent),
    )


def _needed(fields: Fields, runs: int) -> int:
    if "pass" in fields:
        with fields.holder.source.collecting():
            return fields.members["pass"].count(1, runs or MAX_RUNS)
    return runs


def _turns(fields: Fields, prose: CaseValue) -> tuple[list[Message], list[Check]]:
    """Their messages and their own checks. A case without `turns` has one: its text."""
    source = fields.holder.source
    messages: list[Message] = []
    checks: list[Check] = []
    with source.collecting():
        if not (given := fields.members.get("turns")):
            return [_with_rubric(Message(_text(prose)), fields)], []
        if prose.value:
            raise given.wrong("takes the place of the text under the frontmatter", "make that text a turn")
        if "rubric" in fields:
            raise fields.members["rubric"].wrong("is for one message", "move it into the turn that it is for")
        if not 0 < len(turns := given.items()) <= MAX_TURNS:
            remedy = "start each with `- message: `, and split a longer conversation into cases"
            raise given.wrong(f"has {len(turns):,}, and takes from 1 to {MAX_TURNS}", remedy)
        for written in turns:
            with source.collecting():
                turn = written.fields("message", "checks", "rubric", short="message")
                if isinstance(written.value, dict) and "message" in written.value and "message" not in turn:
                    # It is an optional field, which this row lacks.
                    continue
                text = turn.require("message", example="write `- message: Where is my order?`").text()
                messages.append(_with_rubric(Message(text), turn))
                checks += (for_turn(it, len(messages)) for it in turn.each("checks", read_turn_check) if it)
        if not (messages or has_errors(source.problems)):
            raise given.wrong("has no message", "give this row a value for one")
    return messages or [Message("")], checks


def _text(prose: CaseValue) -> str:
    source = prose.source
    if not prose.value:
        remedy = "write it under the frontmatter, or give `turns`"
        raise failure("the case has no message", remedy, Location(source.path))
    if not (text := prose.filled(prose.value)).strip() and source.row:
        raise failure("this row leaves the message blank", "give it a value", source.row.location)
    return text


def _with_rubric(message: Message, fields: Fields) -> Message:
    if "rubric" in fields:
        # Not shared between rows, since its file can have placeholders too.
        with fields.holder.source.collecting():
            return _outcome(message, fields.members["rubric"])
    return message


def _outcome(message: Message, given: CaseValue) -> Message:
    fields = given.fields("file", "text", "max_iterations", short="file")
    written = fields.require("file", "text", example="write `rubric: ./FILE.md` or `rubric: {text: …}`")
    if "file" in fields and "text" in fields:
        raise given.wrong("has both `file` and `text`", "keep one")
    text = written.prose() if "text" in fields else written.filled(read_text(written.path())).strip()
    if not text:
        raise given.wrong("names an empty file", "write in it what a good result is")
    if len(text) > MAX_RUBRIC_CHARACTERS:
        raise given.wrong(f"is over the API's limit of {MAX_RUBRIC_CHARACTERS:,} characters", "shorten it")
    most = fields.get("max_iterations", lambda it: it.count(1, _MOST_ITERATIONS), None)
    return replace(message, rubric=text, max_iterations=most)


def _named(given: CaseValue, kind: Kind) -> ResourceRef:
    if kind_of_id(given.text()) is kind:
        return ResourceRef(given.text(), given.location)
    return ResourceRef(given.source.files.layout.key_for(given.resource(kind)), given.location)


def _memory(given: CaseValue) -> ResourceRef:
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
    variable = fields.get("token_env", CaseValue.text, None)
    refuse_short_hash(ref, address.location)
    return Repo(url, ref, variable, given.location, given.source.environ.get(variable or "", ""))
