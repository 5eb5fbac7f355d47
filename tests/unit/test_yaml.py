import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ant_cli.problems import Failure
from ant_cli.project.documents import parse_document
from ant_cli.project.yaml.located import locate
from ant_cli.project.yaml.reader import read_yaml

FILE = Path("a.yaml")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ("on", "No", "8:30", "2026-03-04", "1e3", "08", "+.inf", "=", "<<", "_1")),
        ("18446744073709551615", 2**64 - 1),
        ("18446744073709551616", "18446744073709551616"),
        ("9" * 5000, "9" * 5000),
        ("-0x1F", -31),
        ("+.5", 0.5),
        ("1.0e3", 1000.0),
        ("'true'", "true"),
        ("!!str 010", "8"),
        ("{1: a, true: b, null: c, 010: d}", {"1": "a", "true": "b", "null": "c", "8": "d"}),
        ("{b:1}", {"b": 1}),
        ("[https://example.com/?a=1]", ["https://example.com/?a=1"]),
        ("\tx\t# comment", "x"),
        ("a\tb", "ab"),
        ("a\x7fb\x85c\u2028d", "a\x7fb\x85c\u2028d"),
        ("|-\n  a\u2029b  \n", "a\u2029b"),
        (r'"\ud83d\ude00"', "😀"),
        (r"'\ud83d\ude00'", r"\ud83d\ude00"),
        (r'"\\ud83d\\ude00"', r"\ud83d\ude00"),
        ("[&a 1, &a 2, *a]", [1, 2, 2]),
        (
            "[&m {a: 1, b: 1}, {<<: *m, a: 2}, {a: 2, <<: *m}]",
            [{"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 1, "b": 1}],
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values_mean_what_they_mean_to_the_official_tool(text, value):
    assert json.dumps(read_yaml(f"x: {text}", FILE)[0]) == json.dumps({"x": value})


@pytest.mark.parametrize(
    ("text", "file", "said"),
    [
        ("a: 1\n---\na: 2\n", "a.yaml", "only the first YAML document"),
        ("a: 1\nb: !secret X\n", "a.yaml", "the tag !secret"),
        ('{"a": 1,\n"b": 1e3}', "a.json", "read as text"),
    ],
)
def test_what_the_official_tool_misreads_in_silence_draws_a_warning(text, file, said):
    value, [warning] = read_yaml(text, Path(file))
    assert value["a"] == 1
    assert said in warning.message


def test_a_closing_document_marker_is_not_a_second_document():
    assert read_yaml("---\na: 1\n---\n", FILE) == ({"a": 1}, [])


@pytest.mark.parametrize(
    ("text", "line", "said", "remedy"),
    [
        ("a: 1\nb: 2\na: 3", 3, "already set on line 1", "keep one"),
        ("a:\n\tb: 1", 2, "invalid YAML", "not tabs"),
        ("a: 1\nb: Use it: now", 2, "invalid YAML", "quote a value"),
        ("a: 1\nb: [1, 2\nc: 3\nd: 4", 2, "invalid YAML", "close the ["),
        ('a: "open\nb: 1\nc: 2', 1, "invalid YAML", "close the quote"),
        ("a: 1\nb: *.md", 2, "invalid YAML", "quotes"),
        ("a: 1\nb: *nothing", 2, "alias", "anchor"),
        ("a: &a [*a]", 1, "alias", "anchor"),
        ("a: {{ name }}", 1, "key must be text", "placeholder"),
        ("a:\xa01\nb: 2", 2, "invalid YAML", "no-break space"),
        ("a:\n\xa0\xa0b: 2", 2, "not indented", "no-break space"),
        ("```yaml\na: 1\n```", 1, "invalid YAML", "delete the ``` lines"),
        ("// About a\na: 1", 2, "invalid YAML", "starts with #"),
        ("a: .inf", 1, "infinity", "finite"),
        ("é: 1\nb: \x1b[2J", 2, "U+001B", "delete it"),
        ("a: " + "[" * 100_000, 1, "nest", "flatten"),
        ("a: " + "[" * 65 + "]" * 65, 1, "nested more than 64", "flatten"),
        ("a: &a " + "[" * 40 + "]" * 40 + "\nb: " + "[" * 40 + "*a" + "]" * 40, 2, "nested", "flatten"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_error_names_its_line_and_remedy(text, line, said, remedy):
    with pytest.raises(Failure) as caught:
        read_yaml(text, FILE)
    [problem] = caught.value.problems
    assert (problem.location.line, said in problem.message, remedy in problem.remedy) == (line, True, True), (
        problem
    )


JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.text(st.characters(max_codepoint=0x1FFFF, codec="utf-8")),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab<é😀", max_size=3), inner, max_size=3)
    ),
)


@given(JSON_VALUES, st.sampled_from([None, 2, "\t"]))
def test_json_reads_as_json(value, indent):
    assert read_yaml(json.dumps({"x": value}, indent=indent), Path("a.json"))[0] == {"x": value}


@given(st.text("-:[]{}&*!|>'\"#?<, \t\n\\uab1.%"))
def test_no_text_crashes_the_reader(text):
    try:
        document = parse_document(f"---\n{text}\n---\n", Path("a.md"))
        json.dumps(document.data, allow_nan=False)
    except Failure as error:
        problems = error.problems
    else:
        problems = document.problems
    assert all(problem.location.line and problem.remedy for problem in problems)


def test_lines_count_from_the_top_of_a_markdown_file():
    document = parse_document("\n\n---\na:\n  - x\n  - y\n---\n\nProse.\n", Path("a.md"))
    assert (locate(document.data, ("a", 1)).line, document.prose_line) == (6, 9)


def test_an_indented_rule_inside_a_block_does_not_close_the_frontmatter():
    document = parse_document("---\na: |\n  x\n  ---\n  y\nb: 1\n---\nProse.", Path("a.md"))
    assert (document.data, document.prose) == ({"a": "x\n---\ny\n", "b": 1}, "Prose.")


def test_an_indented_fence_closes_the_frontmatter_when_nothing_else_does():
    document = parse_document("--- \na: 1\n  ---\nProse.", Path("a.md"))
    assert (document.data, document.prose) == ({"a": 1}, "Prose.")
