"""Talking to a JVM. A `Link` gives live `Session`s: `in_process` (JPype) or `remote` (Py4J)."""
