"""Stored files: the archive format, logical state with its migrations, and run folders."""
