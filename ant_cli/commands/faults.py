"""How much each of validation's findings weighs: a fault in what is not being written is only a warning."""

from collections.abc import Container
from dataclasses import replace

from ant_cli.problems import Problem, Severity
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile
from ant_cli.reconcile.records import edited_keys
from ant_cli.validation import validate


class Faults:
    def __init__(self, project: Project, *, enabled: bool = True) -> None:
        self._resources = project.resources
        self._by_key = validate(project.resources) if enabled else {}

    def given(self, written: Container[str]) -> list[Problem]:
        weighed = (
            problem if key in written else replace(problem, severity=Severity.WARNING)
            for key, problems in self._by_key.items()
            for problem in problems
        )
        # A fault in a shared include is found once for each agent that includes it.
        return list(dict.fromkeys(weighed))

    def given_edits_since(self, lock: Lockfile) -> list[Problem]:
        """Without the server, the lockfile's hashes are the best guide to what would be written."""
        written = edited_keys(self._resources, lock.entries) if self._by_key else set()
        # What pins a new version is written too. Dependencies come first, so one pass finds it all.
        for key, resource in self._resources.items():
            if any(
                reference.form.versioned and reference.key in written for reference in resource.references
            ):
                written.add(key)
        return self.given(written)
