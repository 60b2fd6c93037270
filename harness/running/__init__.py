"""Running a plugin in a process of its own."""
