"""Running a real ND4J. The Java half is in java/src.

Set-up: `runtime` finds Java, `jars` and `repository` fetch ND4J, `compiler` builds the bridge.
Talking to it: a `Link` gives live `Session`s, either `in_process` (JPype) or `remote` (Py4J).
On top of those: `custom_ops`, `models` and `user_ops`.
Ops by name are guarded by `op_checks`, `op_hazards` and `op_isolation`.
"""
