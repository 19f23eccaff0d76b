"""ND4J's ops by name, and the guards that keep a bad call from ending the JVM."""
