"""Storing the working tree as copies, to try it without publishing it, and removing them again."""
