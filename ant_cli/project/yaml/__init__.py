"""YAML as the official tool reads it, with the line of every value."""
