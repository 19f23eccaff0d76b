"""Finding all that a user's function reads from outside itself, and noticing when that changes."""
