"""Compiled code. `cache` and `steps` load without Numba; the rest is imported only to compile."""
