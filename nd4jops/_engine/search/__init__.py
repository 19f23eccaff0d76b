"""The built-in index reductions: the first largest key of each slice."""
