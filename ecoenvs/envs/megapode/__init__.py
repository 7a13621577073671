"""A megapode chick, which hatches alone."""
