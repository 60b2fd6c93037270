"""JAX: XLA compiles each function, and the whole training loop, for its shapes."""
