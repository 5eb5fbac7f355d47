"""Choosing the cases of an eval: by path, tag, name or earlier failure, or as it began."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.evals.cases import Case, stored_names
from ant_cli.evals.folder import DEPLOYED, RUNS, Manifest, ResultsFolder
from ant_cli.evals.results import compared
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.cases import suite_at, unknown_names_in
from ant_cli.ops.evals.options import EvalOptions
from ant_cli.ops.evals.results import read_earlier
from ant_cli.problems import Failure, failure, notice, warning
from ant_cli.project.discover import expand
from ant_cli.project.layout import absolute
from ant_cli.project.names import join_names
from ant_cli.redaction import Secrets
from ant_cli.validation.findings import did_you_mean


def chosen_cases(checkout: Checkout, paths: Sequence[str], options: EvalOptions) -> list[Case]:
    """To find none is an error, as it would pass. Only --failed can choose none, on evidence."""
    if not (cases := _sound_cases(checkout, paths)):
        where = join_names(map(checkout.layout.relative, paths))
        remedy = "a case is a Markdown file with `agent:` and `checks:` in its frontmatter, then a message"
        raise failure(f"there are no cases in {'this folder' if where == '.' else where}", remedy)
    return _chosen(checkout, cases, options)


def _sound_cases(checkout: Checkout, paths: Sequence[str]) -> Sequence[Case]:
    suite = suite_at(checkout, paths)
    checkout.raise_or_warn(suite.problems)
    return suite.cases


def _chosen(checkout: Checkout, found: Sequence[Case], options: EvalOptions) -> list[Case]:
    tags, known = options.tags, sorted({tag for case in found for tag in case.tags})
    if unknown := [tag for tag in tags if tag not in known]:
        remedy = f"the tags are {join_names(known)}" if known else "add `tags: [NAME]` to a case"
        raise failure(f"no case has the tag {join_names(unknown)}", remedy)
    tagged = [case for case in found if not tags or not set(tags).isdisjoint(case.tags)]
    checkout.raise_or_warn(unknown_names_in(checkout, tagged))
    cases = _named(tagged, options.cases)
    if options.failed:
        cases = _failed(checkout, cases, options.failed)
    return [case.repeated(options.runs) if options.runs else case for case in cases]


def stored_cases(
    checkout: Checkout, folder: ResultsFolder, manifest: Manifest, options: EvalOptions
) -> list[Case]:
    """Today's version of the cases that the eval began with, but for those that are gone."""
    root = checkout.layout.root
    paths = options.paths or [str(absolute(root, key)) for key in manifest.paths if _exists(root, key)]
    todays = _chosen(checkout, _sound_cases(checkout, paths), options)
    records = {name: folder.run(RUNS, name, 1).read() for name in manifest.runs}
    digests = {name: record.input_digest if record else "" for name, record in records.items()}
    renamed = stored_names(todays, digests)
    todays = [replace(case, name=renamed.get(case.name, case.name)) for case in todays]
    cases = [case.repeated(manifest.runs[case.name]) for case in todays if case.name in manifest.runs]
    if edited := join_names(case.name for case in cases if not case.fits(digests[case.name])):
        said = f"the stored runs were given another message, file, canned result or rubric: {edited}"
        checkout.warn(warning(said, "a new eval runs them as they are now"))
    return cases


def _named(cases: list[Case], patterns: Sequence[str]) -> list[Case]:
    for pattern in patterns:
        if not any(_is_called(case, pattern) for case in cases):
            names = [case.name for case in cases]
            remedy = did_you_mean(pattern, names) or f"the cases are {join_names(names)}"
            raise failure(f"no case is called {pattern}", remedy)
    return [case for case in cases if not patterns or any(_is_called(case, it) for it in patterns)]


def _exists(root: Path, pattern: str) -> bool:
    try:
        return bool(expand(root, pattern, None))
    except Failure:
        return False


def _is_called(case: Case, pattern: str) -> bool:
    """By its whole name, its file's or its row's. A bracket in the pattern stands for itself."""
    file, _, row = case.name.removesuffix("]").partition("[")
    return any(fnmatchcase(name, pattern.replace("[", "[[]")) for name in (case.name, file, row) if name)


def _failed(checkout: Checkout, cases: list[Case], folder: str) -> list[Case]:
    earlier = read_earlier(checkout, folder, cases).results
    earlier = replace(earlier, cases=compared(earlier.cases, paired=earlier.against == DEPLOYED))
    if not (failed := {case.name for case in earlier.unpassed_cases}):
        checkout.warn(notice(f"no case failed in {folder}, so there is nothing to run"))
        return []
    if not (chosen := [case for case in cases if case.name in failed]):
        remedy = f"those that did are {join_names(sorted(failed))}; name their files"
        raise failure(f"none of these cases failed in {folder}", remedy)
    return chosen


def secrets_for(checkout: Checkout, cases: Sequence[Case]) -> Secrets:
    return checkout.secrets.including(*(repo.token for case in cases for repo in case.repos))
