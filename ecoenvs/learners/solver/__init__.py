"""Exact solutions, by stochastic dynamic programming."""
