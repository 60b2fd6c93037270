"""Charts, drawn with matplotlib. Each function returns `None`, or no charts, without data."""
