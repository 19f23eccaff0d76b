"""What every cross-check shares: its inputs as cases, the loop, the shrinker and the report."""
