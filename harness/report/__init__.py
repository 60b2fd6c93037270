"""Views of results. They import nothing else of the harness."""
