"""Where machine code comes from, and how it is planned and run on threads."""
