"""Splices give the wanted values, and leave the rest of the text alone."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ant_cli.editing.changes import Source
from ant_cli.editing.rewrite import new_text, rewrite, same
from ant_cli.problems import Failure
from ant_cli.project.documents import parse_document

YAML, JSON, MARKDOWN = Path("a.yaml"), Path("a.json"), Path("a.md")

TRAPS = st.sampled_from(
    [
        *("", "a", "b", "on", "010", "1_000", "0o7", "1e3", "null", "~", "<<", "a: b", "a #b", "- a", "a:b"),
        *("x\n", "x\n\n", " x\ny", "x\n---\ny", "x\n# y", "x \ny", "a\tb", "x\r\ny", "\x85", "\u2028", "é😀"),
    ]
)
TEXT = TRAPS | st.text(st.characters(codec="utf-8", max_codepoint=0x1FFFF), max_size=8)
SCALARS = TEXT | st.sampled_from([None, True, False, 0, 1, -7, 0.5, 1e-07, 1e22])
KEYS = st.sampled_from(["a", "b", "type", "name"]) | TRAPS
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
FIELDS = st.dictionaries(KEYS, VALUES, min_size=1, max_size=4)


@settings(max_examples=150, phases=[Phase.generate])
@given(FIELDS, FIELDS, st.sampled_from([YAML, JSON, MARKDOWN]), st.booleans())
def test_any_values_can_become_any_others(old, new, path, compact):
    text = new_text(path, old, "")
    if compact and path != MARKDOWN:
        text = json.dumps(old).replace("1e-07", "1.0e-07").replace("1e+22", "1.0e+22")
    text = rewrite(text, path, new)

    assert same(parse_document(text, path).data, new)
    if path == JSON:
        assert json.loads(text) == new


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a:   1  # one\nb: 2\n", "a:   5  # one\nb: 2\n"),
        ("a: 'x'\nb: \"y\"\n", "a: 'it''s'\nb: \"z\"\n"),
        ("a: x  # why\nb: 2\n", "a: |-  # why\n  one\n  two\nb: 2\n"),
        ("a: >-  # why\n  old\n  text\n\nb: 2\n", "a: >-  # why\n  new text\n\nb: 2\n"),
        ("a: [x,  y]  # c\n", "a: [x,  y, z]  # c\n"),
        ("a: [\n  x,  # c\n  y  # d\n]\n", "a: [\n  x,  # c\n  y,  # d\n  z\n]\n"),
        ("a: [\n  x,\n  # about y\n  y,\n]\n", "a: [\n  # about y\n  y,\n]\n"),
        ("a:\n- x\n# about y\n- y  # c\n", "a:\n# about y\n- y  # c\n"),
        ("a:\n  # about y\n  - y\n", "a:\n  - x\n  # about y\n  - y\n"),
        ("a:\n  - k: 1\n    l: 2  # c\n", "a:\n  - l: 2  # c\n"),
        ("a: &n 1\nb: *n\n", "a: &n 2\nb: *n\n"),
        ("é: [😀, x]\n", "é: [😀, y]\n"),
    ],
)
def test_only_the_changed_value_is_touched(before, after):
    assert rewrite(before, YAML, yaml.safe_load(after)) == after


@pytest.mark.parametrize(
    ("text", "wanted", "line"),
    [
        ("a: &n 1\nb: *n\n", {"a": 2, "b": 1}, 2),
        ("a: &n {k: 1}\nb:\n  <<: *n\n", {"a": {"k": 2}, "b": {"k": 1}}, 3),
        ("a: &n {k: 1}\nb:\n  k: 3\n  <<: *n\n", {"a": {"k": 1}, "b": {"k": 2}}, 4),
    ],
)
def test_a_shared_value_is_refused_with_its_line(text, wanted, line):
    with pytest.raises(Failure, match="is shared") as refusal:
        rewrite(text, YAML, wanted)
    assert refusal.value.problems[0].location.line == line


def test_each_line_keeps_its_ending():
    [change] = Source(YAML, b"\xef\xbb\xbfa: 1\r\nb: 2\nc: 3\r\n").holding({"a": 1, "b": 2, "c": 4, "d": 5})
    assert change.after == b"\xef\xbb\xbfa: 1\r\nb: 2\nc: 4\r\nd: 5\r\n"
