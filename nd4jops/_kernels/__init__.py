"""Compiled code. Only `cache` and `steps` may be imported without loading Numba."""
