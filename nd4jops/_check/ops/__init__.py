"""The cross-check of users' ops, in Python or Java: whole runs, and call by call."""
