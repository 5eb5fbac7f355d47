"""Prompts."""

import pytest

from tests.support.terminal import Terminal


def test_details_toggle_and_then_yes_applies(team):
    team.replace("agents/lead.md", "Lead", "Guide")
    terminal = Terminal(team, "apply")

    assert "Guide" not in terminal.expect("[d]etails:")
    terminal.type("D\n")
    assert "[-Lead-]{+Guide+} the team." in terminal.expect("[d]etails:")
    terminal.type("details\n")
    assert "Guide" not in terminal.expect("[d]etails:")
    terminal.type("Yes\n")

    assert terminal.finish() == 0
    assert "0/2" in terminal.text, "a progress bar"
    assert team.stored("agents/lead.md")["system"] == "Guide the team."


@pytest.mark.parametrize("keys", ["\n", "\x04"], ids=["enter", "end-of-input"])
def test_untracked_files_are_offered_by_default_and_the_plan_is_declined_by_default(team, keys):
    team.agent("new")
    terminal = Terminal(team, "apply")

    assert "./agents/new.md" in terminal.expect("[Y/n]")
    terminal.type(keys)
    assert "1 to create" in terminal.expect("[d]etails:")
    terminal.type(keys)

    assert terminal.finish() == 0
    assert team.network.writes == []


def test_without_a_terminal_the_plan_is_printed_and_nothing_is_asked(team):
    team.agent("new")
    result = team.ant("apply", ".", code=1, stdin="yes\n")
    assert result.rows("create") == ["./agents/new.md"]
    assert ("--yes" in result.err, team.network.writes) == (True, [])


def test_a_narrow_terminal_folds_rows_between_columns_and_keeps_marks_with_their_lines(team, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    team.replace("agents/reviewer.md", "Check", "Read")

    def shown(*arguments):
        terminal = Terminal(team, *arguments)
        assert terminal.finish() == 0
        assert max(map(len, terminal.text.splitlines())) <= 50
        return terminal.text

    piped = team.ant("agents", "list").out
    assert shown("agents", "list").split() == piped.split()
    assert max(map(len, piped.splitlines())) > 50
    assert "~ multiagent.subagents" in shown("plan")
