"""Cross-checks: several ways of computing one thing, on the same inputs.

`dispatch` picks the kind of check: any `functions` and models, or through `of_ops` the `builtins`
and users' `ops`. Each takes its inputs from `drawing`, and judges them in the one loop of `trial`.
`laws` asks whether a split could change the answer of a user's code.
"""
