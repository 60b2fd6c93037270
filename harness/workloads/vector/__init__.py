"""`dot` and the elementwise functions."""
