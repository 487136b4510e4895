"""Telling platforms of decisions."""
