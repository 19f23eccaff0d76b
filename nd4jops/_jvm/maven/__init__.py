"""Behaving as Maven does: its settings files, its downloads and its resolver."""
