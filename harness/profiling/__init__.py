"""`harness profile`: where a plugin spends its time, and how much is left to gain."""
