"""The command line: it parses flags, handles signals, asks, shows what operations report, and exits."""
