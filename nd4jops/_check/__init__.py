"""Cross-checks: several ways of computing one thing, on the same inputs.

`dispatch` picks the kind of check.
`trial` is the loop that every check shares, with `inputs` or `likeness` to draw from and
`shrinking` for what it finds. `builtin` judges the built-ins, with `accuracy` for sums and `models`
for ND4J's known `faults`; `ops` judges users' ops on `samples`, with `methods` call by call and
`executioner` for what production computes; and `functions` judges any function or model.
`laws` asks whether a split could change the answer of a user's code.
"""
