"""The writers that scripts/manual.py calls. Each gives Markdown."""
