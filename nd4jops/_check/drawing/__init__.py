"""Generated inputs: hard ones for ops, and ones like the caller's sample for functions."""
