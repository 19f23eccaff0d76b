"""Running a linked program as plain Python, which defines its answers."""
