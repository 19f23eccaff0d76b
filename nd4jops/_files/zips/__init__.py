"""Zip files that hold arrays."""
