"""Running sessions with no terminal: starting them, answering their calls, and seeing their turns end."""
