"""Precipitation: its patterns, users' functions, measured records, and the kernels for them."""
