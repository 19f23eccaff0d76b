"""Saved models.

`source` reads the files and `signature` says what a model takes. `Model` hands each call to
`pipeline`, which checks it once, above a `runner`: `on_jvm`'s or `onnx`'s.
"""
