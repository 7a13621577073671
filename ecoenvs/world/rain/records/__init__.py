"""Rainfall records, from a file or a labelled array to rain in [0, 1]."""
