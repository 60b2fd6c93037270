"""Views of results. They know nothing of checking or calling."""
