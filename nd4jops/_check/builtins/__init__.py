"""The cross-check of the built-ins, which knows what each of ND4J's faults does to an answer."""
