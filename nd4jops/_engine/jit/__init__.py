"""Users' code to machine code. Importing a module here loads Numba."""
