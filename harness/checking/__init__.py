"""Judging a plugin: its outputs against the reference, and what went wrong."""
