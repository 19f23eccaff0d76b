"""Pinned files: where they lie, and how they come where there is no Maven to bring them."""
