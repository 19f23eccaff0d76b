"""Java on this machine, with no knowledge of ND4J.

`runtime` finds it, and `programs` runs its tools. `fetching` gets pinned files, `compiler` and
`source_tree` turn sources into jars, and `builds` asks Maven and Gradle about a project.
`repository` gets jars through `fetching` or Maven.
"""
