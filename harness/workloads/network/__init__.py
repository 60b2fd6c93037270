"""What `mlp` and `logistic` share: the latter is a network of one layer and one output."""
