"""Maven and Gradle: running them, what they say of a project, and its classes."""
