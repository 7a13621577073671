"""Compiling kernels and caching them. All that touches private numba or llvmlite is here."""
