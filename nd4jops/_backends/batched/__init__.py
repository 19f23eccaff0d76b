"""Scans with a user's function of whole batches, in any array library."""
