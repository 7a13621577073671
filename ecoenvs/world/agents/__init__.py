"""Agents on the grid: their bodies, crowds, senses, inventories and ways of finding a path."""
