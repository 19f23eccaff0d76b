"""The native engine. docs/architecture.md defines its words, and follows one call through it."""
