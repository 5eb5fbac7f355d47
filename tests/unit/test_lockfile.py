from pathlib import Path

import pytest

from ant_cli.problems import Failure
from ant_cli.project.lockfile import Lockfile, format_lockfile, parse_lockfile

PATH = Path("claude-lock.json")
OFFICIAL = r"""{
  "version": 1,
  "origin": {
    "base_url": "https://api.anthropic.com",
    "workspace_id": "wrkspc_1"
  },
  "resources": {
    "../R\u0026D/é.md": {
      "kind": "agent",
      "id": "agent_1",
      "version": "3",
      "hash": "a",
      "remote_hash": "b",
      "stamp": "3"
    },
    "./Z.yaml": {
      "kind": "vault",
      "id": "vlt_1",
      "hash": ""
    },
    "./a.yaml": {
      "future": [
        1
      ],
      "hash": "c",
      "id": "env_1",
      "kind": "environment"
    },
    "https://github.com/o/r/tree/main/s": {
      "kind": "skill",
      "id": "skill_1",
      "version": "skver_1",
      "hash": "d",
      "revision": "e",
      "subpath": "s"
    }
  }
}
"""


def test_the_official_format_is_written_back_byte_for_byte():
    lock = parse_lockfile(OFFICIAL, PATH)
    lock.entries = dict(reversed(lock.entries.items()))
    assert format_lockfile(lock) == OFFICIAL


@pytest.mark.parametrize("text", ["", " \n", "{}", '{"version": 1, "resources": null}'])
def test_a_blank_lockfile_is_empty(text):
    assert parse_lockfile(text, PATH) == Lockfile()
    assert format_lockfile(Lockfile()) == '{\n  "version": 1,\n  "resources": {}\n}\n'


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ('"version": 1', '"version": 2', 2, "format version 2"),
        ('"id": "vlt_1",', "", 16, "has no `id`"),
        ('"kind": "vault"', '"kind": "safe"', 16, "needs a `kind`"),
        ('"./Z.yaml"', '"Z.yaml"', 16, "must start with ./"),
        ('"./Z.yaml"', '"./x/../Z.yaml"', 16, "must be spelled ./Z.yaml"),
        ('"./a.yaml"', '"./Z.yaml"', 16, "appears twice"),
        ('"vlt_1",', '"vlt_1"', 19, "not valid JSON"),
        ('    "./Z.yaml"', '<<<<<<< HEAD\n    "./Z.yaml"', 16, "merge conflict"),
        (OFFICIAL, '{"agents": {"a": "agent_1"}}', 1, "not a lockfile"),
        (OFFICIAL, "[" * 100_000, None, "not valid JSON"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_damaged_lockfile_is_refused_at_its_line(old, new, line, said):
    with pytest.raises(Failure) as caught:
        parse_lockfile(OFFICIAL.replace(old, new), PATH)
    [problem] = caught.value.problems
    assert (problem.location.line, said in problem.message) == (line, True), problem
