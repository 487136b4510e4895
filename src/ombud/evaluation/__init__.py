"""Measuring moderators and the overseer on labelled data."""
