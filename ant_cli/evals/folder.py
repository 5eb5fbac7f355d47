"""The results folder. What it says is written before it is acted on, so that a killed eval can be resumed."""

import hashlib
import io
import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta, ValidationError, convert

from ant_cli import __version__
from ant_cli.atomic import write_atomically
from ant_cli.evals.cases import DEFAULT_BUDGET_CENTS
from ant_cli.evals.results import FORMAT_VERSION, Results
from ant_cli.problems import Location, failure
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import RESULTS_MARKER
from ant_cli.project.text_files import read_text
from ant_cli.sessions.trace.export import ExportFile
from ant_cli.values import Json, JsonObject, as_object, parse_json

Stored = TypeVar("Stored")
RESULTS, REPORT = "results.json", "report.html"
RUNS, BASELINE = "runs", "baseline"
DEPLOYED, WORKING_TREE = "deployed", "working tree"
_MOST_BYTES = 512 * 2**20
_DAMAGED = "restore it, or run the eval again"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What was asked for."""

    # From the project's root.
    paths: Sequence[str] = ()
    # By the name of each case that was chosen.
    runs: Mapping[str, Annotated[int, Meta(ge=1)]] = field(default_factory=dict)
    # Those that are also run against what is deployed.
    deployed_cases: Sequence[str] = ()
    # By key, where the server had another version of an agent than the lockfile when the eval began.
    deployed_versions: Mapping[str, int] = field(default_factory=dict)
    subject: str = WORKING_TREE
    against: str | None = None
    pass_rate: float | None = None
    max_cost_cents: int | None = None
    judge_model: str = ""
    local: bool = False
    lockfile: str = ""
    started_at: str = ""
    draft: str = ""
    # Of the agents under test, which must not change between a start and a resume.
    agents_digest: str = ""
    # The keys of all that the digest covers, which stay the same when a case is deleted.
    resources: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    changes: Sequence[str] = ()
    edited_agents: Sequence[str] = ()

    @property
    def is_paired(self) -> bool:
        """Whether the baseline's sessions are this eval's own."""
        return self.against == DEPLOYED


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """How far a run has got."""

    input_digest: str = ""
    agent_ids: Mapping[str, str] = field(default_factory=dict)
    # These find the session again if the reply to its create never comes.
    tag: str = ""
    agent_id: str = ""
    since: float = 0.0
    session_id: str | None = None
    budget_cents: int = DEFAULT_BUDGET_CENTS
    cost_cents: int | None = None
    # A later turn's message is on its way, and may arrive after its sender has died.
    is_sending: bool = False
    # Blank until the export and the outputs are whole.
    ending: str = ""
    # What the server said of the ending, or why there is none.
    trouble: str = ""
    # It was graded, and another session would add nothing.
    is_final: bool = False
    # Nothing that the agents said or wrote is stored masked.
    is_verbatim: bool = False
    # Its outputs were listed at once, and one can take seconds to appear.
    may_lack_outputs: bool = False

    @property
    def most_cents(self) -> int:
        """What it has cost or, where that is not known, may yet."""
        if self.ending and self.cost_cents is not None:
            return self.cost_cents
        return max(self.budget_cents, self.cost_cents or 0) if self.tag else 0


@dataclass(frozen=True)
class _JudgeCost:
    cost_cents: float


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def export(self) -> Path:
        return self.path / "export.jsonl"

    @property
    def outputs(self) -> Path:
        return self.path / "outputs"

    @property
    def answer(self) -> Path:
        return self.path / "answer.txt"

    def read(self) -> RunRecord | None:
        path = self.path / "run.json"
        return _read_as(RunRecord, path) if path.exists() else None

    def write(self, record: RunRecord) -> None:
        _write_json(self.path / "run.json", asdict(record))

    def set_aside(self) -> None:
        """Makes room for another session. This one is kept, since it was paid for."""
        names = (self.path.with_name(f"{self.path.name}.replaced-{n}") for n in itertools.count(1))
        with writing(self.path):
            self.path.rename(next(name for name in names if not name.exists()))

    def rulings(self) -> JsonObject:
        """The judge's, and those of checks that saw what is now masked, by a digest of each question."""
        path = self.path / "judge.json"
        return as_object(_read_json(path).get("rulings")) if path.exists() else {}

    def keep_ruling(self, digest: str, ruling: Json) -> None:
        _write_json(self.path / "judge.json", {"rulings": self.rulings() | {digest: ruling}})

    def derived(self, name: str, make: Callable[[ExportFile], JsonObject]) -> JsonObject:
        """Kept beside the export, since replaying one takes far longer than all the checks on it."""
        kept = self.path / f"{name}.json"
        with self._reading_export(), self.export.open("rb") as file:
            made_from = f"{__version__} {hashlib.file_digest(file, 'sha256').hexdigest()}"
        with suppress(OSError, ValueError):
            if (stored := as_object(parse_json(kept.read_bytes()))).get("made_from") == made_from:
                return as_object(stored.get(name))
        with self.opened_export() as export:
            made = make(export)
        with suppress(OSError):
            kept.write_text(json.dumps({"made_from": made_from, name: made}, separators=(",", ":")))
        return made

    @contextmanager
    def opened_export(self, unmasked: Mapping[Path, bytes] | None = None) -> Iterator[ExportFile]:
        if unmasked and self.export in unmasked:
            yield ExportFile(io.StringIO(unmasked[self.export].decode()), self.export)
            return
        with self._reading_export(), self.export.open(encoding="utf-8-sig", errors="replace") as file:
            yield ExportFile(file, self.export)

    @contextmanager
    def _reading_export(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise failure(
                f"the export cannot be read: {error.strerror}", _DAMAGED, Location(self.export)
            ) from None


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    def run(self, side: str, case: str, number: int) -> RunFolder:
        return RunFolder(self.path / side / _folder_name(case) / str(number))

    def records(self, manifest: Manifest, but: Iterable[RunFolder] = ()) -> dict[RunFolder, RunRecord]:
        """Of every run that the eval began, also those that were replaced or whose case is gone."""
        sides, known = (RUNS, BASELINE) if manifest.is_paired else (RUNS,), set(but)
        runs = (RunFolder(path) for side in sides for path in sorted(self.path.glob(f"{side}/*/*/")))
        return {run: record for run in runs if run not in known and (record := run.read())}

    def relative(self, run: RunFolder) -> str:
        return run.path.relative_to(self.path).as_posix()

    def manifest(self) -> Manifest:
        if not (self.path / RESULTS_MARKER).is_file():
            remedy = "give the folder that an earlier `ant eval` named; they are in .ant/evals/ by default"
            raise failure("this is not an eval's results folder", remedy, Location(self.path))
        return _read_as(Manifest, self.path / RESULTS_MARKER)

    def begin(self, manifest: Manifest) -> None:
        _write_json(self.path / RESULTS_MARKER, asdict(manifest))

    def judge_cents(self) -> float:
        """What the judge has cost, in every command that worked here."""
        path = self.path / "judge.json"
        return _read_as(_JudgeCost, path).cost_cents if path.exists() else 0

    def keep_judge_cents(self, cents: float) -> None:
        _write_json(self.path / "judge.json", {"cost_cents": cents})

    def results(self) -> Results:
        path = self.path if self.path.is_file() else self.path / RESULTS
        if not path.exists():
            remedy = f"give the results folder of an eval that has ended; --against also takes `{DEPLOYED}`"
            raise failure(f"there is no {RESULTS} here", remedy, Location(self.path))
        try:
            return Results.from_json(_read_json(path))
        except (KeyError, TypeError, ValidationError):
            raise failure("these are not an eval's results", _DAMAGED, Location(path)) from None

    @property
    def baseline(self) -> "ResultsFolder":
        return ResultsFolder(self.path / BASELINE)

    def keep_baseline(self, earlier: "ResultsFolder", results: Results) -> None:
        """A copy, so that this folder stands alone."""
        with writing(self.baseline.path):
            if (earlier.path / RUNS).is_dir():
                shutil.copytree(earlier.path / RUNS, self.baseline.path, symlinks=True, dirs_exist_ok=True)
        _write_json(self.baseline.path / RESULTS, results.as_json())

    def finish(self, results: Results) -> None:
        _write_json(self.path / RESULTS, results.as_json())
        # It would be of the results before these.
        with writing(self.path / REPORT):
            (self.path / REPORT).unlink(missing_ok=True)

    def save_report(self, report: str) -> None:
        with writing(self.path / REPORT):
            write_atomically(self.path / REPORT, report.encode())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "free some space, or give --out a folder that you can write to"
        raise failure(f"cannot be written: {error.strerror or error}", remedy, Location(path)) from None


def _folder_name(case: str) -> str:
    """Distinct for each case, also where file names ignore case."""
    plain = re.sub(r"[^a-z0-9_]+", "-", case.lower()).strip("-")[:60]
    return plain if plain == case else f"{plain or 'case'}.{body_hash(case)[-8:]}"


def _write_json(path: Path, content: JsonObject) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2)
    with writing(path):
        write_atomically(path, f"{text}\n".encode())


def _read_json(path: Path) -> JsonObject:
    try:
        stored = as_object(json.loads(read_text(path, _MOST_BYTES)))
    except (ValueError, RecursionError):
        stored = {}
    if not isinstance(version := stored.get("format_version"), int):
        raise failure("the file is damaged, or is not from `ant eval`", _DAMAGED, Location(path))
    if version != FORMAT_VERSION:
        said = f"this has format version {version}, and this ant reads {FORMAT_VERSION}"
        raise failure(said, "upgrade ant", Location(path))
    return stored


def _read_as(shape: type[Stored], path: Path) -> Stored:
    try:
        return convert(_read_json(path), shape)
    except ValidationError as error:
        raise failure(f"the file is damaged: {error}", _DAMAGED, Location(path)) from None
