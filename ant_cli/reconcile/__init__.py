"""Deciding what to change, in pure functions, and carrying the changes out."""
