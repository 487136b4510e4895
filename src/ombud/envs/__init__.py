"""Reinforcement-learning environments for moderators and overseers."""
