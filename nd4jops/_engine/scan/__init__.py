"""Scans, and the reductions of users' ops, on one contract."""
