"""Users' code to machine code.

Numba compiles the code alone, to a *stub*. The loops round it are *templates*, which are compiled
once for all users and call a stub by name. LLVM then joins the two, and vectorises the result.
Only `index_ops.py`, `scans.py` and `loading.py` run when the kernel cache has the result.
"""
