import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from ant_cli.views.plans.word_diff import diff_pieces, word_diff

TEXTS = st.lists(st.sampled_from(["a", "bb", " ", " ", "\n", ".", "灯"])).map("".join)


@given(TEXTS, TEXTS)
def test_the_pieces_spell_both_texts(before, after):
    pieces = list(diff_pieces(before, after))
    assert "".join(piece.text for piece in pieces if piece.change != "added") == before
    assert "".join(piece.text for piece in pieces if piece.change != "removed") == after


@given(TEXTS, TEXTS)
def test_every_change_is_visible(before, after):
    assert bool(word_diff(before, after, whole=False)) == (before != after)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (
            "Same.\nCheck the old code now.",
            "Same.\nCheck the new tests now.",
            ["Check the [-old code-]{+new tests+} now."],
        ),
        ("One.\nTwo.", "One.\n\nTwo.", ["{+\\n+}"]),
        ("灯台を守る", "灯台を作る", ["灯台を[-守-]{+作+}る"]),
        ("word " * 50 + "a", "word " * 50 + "b", ["… " + "word " * 7 + "[-a-]{+b+}"]),
    ],
)
def test_only_what_changed_is_shown_with_a_little_context(before, after, lines):
    assert [line.plain for line in word_diff(before, after, whole=False)] == lines


def test_a_colour_terminal_gets_the_brackets_as_well_as_the_colours():
    terminal = Console(file=io.StringIO(), force_terminal=True, color_system="standard", no_color=False)

    terminal.print(*word_diff("Be brief.", "Be kind.", whole=False))

    assert terminal.file.getvalue() == "Be \x1b[31m[-brief-]\x1b[0m\x1b[32m{+kind+}\x1b[0m.\n"
