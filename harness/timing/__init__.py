"""Step 3 of a run: timing the plugins that are right, side by side."""
