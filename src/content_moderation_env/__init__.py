"""The import path of agents that were written for the earlier moderation environment."""
