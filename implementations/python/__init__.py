"""Plain loops: every multiplication is one trip through the interpreter."""
