"""The survey of ND4J's ops by name, which decides the ones that nd4jops guards."""
