"""Importing a plugin and calling it, in this process or in a worker process."""
