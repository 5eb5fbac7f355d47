"""`ant eval`."""
