"""Jelly Bean World, after Platanios, Saparov and Mitchell (2020)."""
