"""Iterative reconstruction. It is written once, for NumPy and CuPy arrays."""
