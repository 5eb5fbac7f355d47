"""The commands about sessions: `run`, `sessions`, `threads` and `usage`."""
