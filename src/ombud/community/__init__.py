"""One community's database and engine, with its precedents and workers."""
