"""Hosts and brood parasites: at one nest, and on the land."""
