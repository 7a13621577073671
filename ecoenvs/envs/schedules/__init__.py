"""Schedules of reinforcement: in the operant chamber, and at feeders on the land."""
