"""PyTensor, the successor of Theano: a symbolic graph, rewritten and then compiled."""
