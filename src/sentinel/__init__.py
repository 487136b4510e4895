"""The import path that SENTINEL training loops use."""
