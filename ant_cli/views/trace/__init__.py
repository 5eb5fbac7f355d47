"""A trace, for a terminal, a program and a browser."""
