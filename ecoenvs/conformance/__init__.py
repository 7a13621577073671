"""Checks that any registered model keeps the promises of every interface."""
