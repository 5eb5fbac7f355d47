"""Reading the cases that a command is about, for `eval` and for `validate`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ant_cli.evals.cases import Case
from ant_cli.evals.suite import Suite, doubts_about, find_case_files, is_case_file, read_suite
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Failure, Problem, failure, has_errors
from ant_cli.project.discover import Files, expand
from ant_cli.project.names import join_names
from ant_cli.redaction import Secrets


def chosen_cases(
    checkout: Checkout, paths: Sequence[str], tags: Sequence[str], runs: int | None
) -> list[Case]:
    """Raises whatever is wrong with any case under the paths, chosen or not."""
    suite = _read(checkout, paths)
    if has_errors(suite.problems):
        raise Failure(*suite.problems)
    checkout.warn(*suite.problems)
    if not suite.cases:
        where = join_names(map(checkout.layout.relative, paths))
        remedy = "a case is a Markdown file with `agent:` and `checks:` in its frontmatter, then a message"
        raise failure(f"there are no cases in {'this folder' if where == '.' else where}", remedy)
    known = sorted({tag for case in suite.cases for tag in case.tags})
    if unknown := [tag for tag in tags if tag not in known]:
        remedy = f"the tags are {join_names(known)}" if known else "add `tags: [NAME]` to a case"
        raise failure(f"no case has the tag {join_names(unknown)}", remedy)
    tagged = [case for case in suite.cases if not tags or not set(tags).isdisjoint(case.tags)]
    if has_errors(doubts := _doubts(checkout, tagged)):
        raise Failure(*doubts)
    checkout.warn(*doubts)
    return [case.repeated(runs) if runs else case for case in tagged]


def split_off_cases(checkout: Checkout, arguments: Sequence[str]) -> tuple[list[str], list[Path]]:
    """The arguments that are left for loading resources, and the cases among or under them all."""
    files = Files(checkout.layout)
    others, cases = [], [] if arguments else list(find_case_files(checkout.layout.root, files))
    for argument in arguments:
        paths = []
        # Loading resources says what is wrong with it.
        with suppress(Failure):
            paths = expand(checkout.layout.cwd, argument, None)
        named = [path for path in paths if is_case_file(path, files)]
        cases += [*named, *(case for path in paths if path.is_dir() for case in find_case_files(path, files))]
        others += [str(path) for path in paths if path not in named] if named else [argument]
    return others, cases


def validate_cases(checkout: Checkout, case_files: Sequence[Path]) -> tuple[int, list[Problem]]:
    if not case_files:
        return 0, []
    suite = _read(checkout, list(map(str, case_files)))
    return len(suite.cases), list(dict.fromkeys([*suite.problems, *_doubts(checkout, suite.cases)]))


def _doubts(checkout: Checkout, cases: Sequence[Case]) -> list[Problem]:
    agents = {str(checkout.layout.path_for(key)) for key in {case.agent.key for case in cases}}
    resources = checkout.read(sorted(agents), with_tracked=False, offline=True).resources
    return list(dict.fromkeys(doubts_about(cases, resources)))


def secrets_for(checkout: Checkout, cases: Sequence[Case]) -> Secrets:
    return checkout.secrets.including(*(repo.token for case in cases for repo in case.repos))


def _read(checkout: Checkout, paths: Sequence[str]) -> Suite:
    layout = checkout.layout
    return read_suite(layout.tracking(checkout.readable_entries), layout.cwd, paths, checkout.environ)
