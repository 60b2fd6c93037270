"""Other libraries on the same problems, each written as its expert would write it."""
