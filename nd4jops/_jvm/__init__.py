"""Running a real ND4J. The Java half is in java/src.

Set-up: `jars` lists ND4J's, `users_jars` and `dependencies` the user's, and `compiler` builds the
bridge, all on top of `_java`.
Talking to it: a `Link` gives live `Session`s, either `in_process` (JPype) or `remote` (Py4J).
On top of those: `custom_ops`, `functions` and `user_ops`.
Ops by name are guarded by `op_checks`, `op_hazards` and `op_isolation`.
"""
