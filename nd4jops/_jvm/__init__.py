"""Running a real ND4J. The Java half is in java/src.

`jars` lists ND4J's jars, `users_jars` and `dependencies` the user's, and `compiler` builds the
bridge. `bridge` talks to a JVM, and `by_name`, `java_ops` and `methods` are what is said to it.
"""
