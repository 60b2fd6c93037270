"""Step 4 of a run: turning what checking and timing returned into results."""
