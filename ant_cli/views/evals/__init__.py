"""An eval at the terminal, in a pull request, in CI and in a browser."""
