"""Finding plugins, and calling them in this process."""
