"""Whole-array NumPy, tuned: the baseline that every other plugin is measured against."""
