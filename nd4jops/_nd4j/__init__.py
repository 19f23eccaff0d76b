"""Facts about ND4J that need no JVM: its versions, its kernels and its faults."""
