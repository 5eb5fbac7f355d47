"""Commands and their flags. Each imports its steps from `commands` only when it runs, to start quickly."""
