"""The switches that are off by default. Each is an added rule, as a user's own would be."""
