"""Users' Python as values: rules, linking and laws. Nothing here imports Numba."""
