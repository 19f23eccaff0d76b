"""Users' Java index ops, compiled and run in a child JVM."""
