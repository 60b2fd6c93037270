"""Step 2 of a run: holding a plugin's outputs against the reference, and explaining a failure."""
