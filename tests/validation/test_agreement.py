"""The emulator was written apart from the validator, so each is a check on the other."""

import httpx
import pytest
from hypothesis import Phase, given, settings

from ant_cli.emulator import Store, create_app, serve
from ant_cli.problems import Severity
from ant_cli.project.resources import Pin
from ant_cli.validation import validate
from tests.support.definitions import FILES
from tests.validation.cases import ERRORS, VALID
from tests.validation.projects import load


@pytest.fixture(scope="module")
def http():
    headers = {"x-api-key": "any", "anthropic-version": "2026-10-21"}
    with (
        Store(None) as store,
        serve(create_app(store)) as url,
        httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False) as client,
    ):
        yield client


def first_refused(http, resources):
    """Creates each resource with no help from `apply`, which would validate it first."""
    pins = {}
    for key, resource in resources.items():
        kind = resource.kind
        if bundle := resource.bundle:
            parts = [("files[]", (f"{bundle.folder}/{name}", data)) for name, data in bundle.files.items()]
            response = http.post(kind.route, data={"display_name": bundle.title}, files=parts)
        else:
            response = http.post(kind.route, json=resource.body(pins), headers={"anthropic-beta": kind.beta})
        if response.status_code == 400:
            return key
        created = response.raise_for_status().json()
        pins[key] = Pin(created["id"], created.get(kind.version_field))
    return None


@pytest.mark.parametrize("phrase", ERRORS)
def test_the_emulator_refuses_the_resource_that_has_an_error(http, tmp_path, phrase):
    resources = load(tmp_path, ERRORS[phrase])

    assert [first_refused(http, resources)] == list(validate(resources))


@pytest.mark.parametrize("name", VALID)
def test_the_emulator_accepts_what_has_no_problem(http, tmp_path, name):
    assert first_refused(http, load(tmp_path, VALID[name])) is None


# Shrinking an example of this size takes minutes.
@settings(max_examples=10, phases=[Phase.generate])
@given(FILES)
def test_a_project_that_the_emulator_accepts_has_no_error(tmp_path, files):
    problems = [problem for found in validate(load(tmp_path, files)).values() for problem in found]

    # The generated environments do not always let the generated agents reach their servers.
    faults = [problem for problem in problems if problem.severity is not Severity.NOTICE]
    assert [problem for problem in faults if "sessions will fail" not in problem.message] == []
