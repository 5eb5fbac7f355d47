"""Preparing, running and regrading evals."""
