"""Checks, the error budget and verdicts."""
