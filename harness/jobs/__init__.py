"""Whole jobs: checking, comparing and sweeping, here or on a cluster."""
