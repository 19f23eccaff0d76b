"""What an op is, with no data and no result."""
