"""Vectors, addresses and element types, for kernels to be written in."""
