"""Reading the cases that a command is about, for `eval` and for `validate`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ant_cli.evals.cases import Case
from ant_cli.evals.suite import Suite, find_case_files, is_case_file, read_suite, unknown_names
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Failure, Problem
from ant_cli.project.discover import Files, expand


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
    suite = suite_at(checkout, list(map(str, case_files)))
    return len(suite.cases), list(dict.fromkeys([*suite.problems, *unknown_names_in(checkout, suite.cases)]))


def unknown_names_in(checkout: Checkout, cases: Sequence[Case]) -> list[Problem]:
    agents = {str(checkout.layout.path_for(key)) for key in {case.agent.key for case in cases}}
    resources = checkout.read(sorted(agents), with_tracked=False, offline=True).resources
    return list(dict.fromkeys(unknown_names(cases, resources)))


def suite_at(checkout: Checkout, paths: Sequence[str]) -> Suite:
    layout = checkout.layout
    return read_suite(layout.tracking(checkout.readable_entries), layout.cwd, paths, checkout.environ)
