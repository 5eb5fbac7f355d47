"""Where a session's time and money went, and the files that keep a session."""
