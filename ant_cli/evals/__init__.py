"""Evals: cases, running them, checking what the agents did, and what the verdicts add up to."""
