"""Gating agents' actions."""
