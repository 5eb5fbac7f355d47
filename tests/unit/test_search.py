from ant_cli.sessions.follow.filters import Search

ERROR = {"type": "model_overloaded_error", "message": "Try later.", "retry_status": {"type": "exhausted"}}


def test_an_error_is_found_by_its_type():
    search = Search("model_overloaded")

    assert search.in_event({"type": "session.error", "error": ERROR}) == "model_overloaded_error"
    assert search.in_event({"type": "workflow_run.status_ended", "result": {"error": ERROR}})


def test_the_type_of_a_block_is_not_searched():
    assert not Search("text").in_event({"type": "agent.message", "content": [{"type": "text", "text": "Hi"}]})
