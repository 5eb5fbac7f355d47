"""Starting, following, steering and reading sessions."""
