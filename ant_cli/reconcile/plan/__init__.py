"""Deciding what to change. Nothing here makes a request."""
