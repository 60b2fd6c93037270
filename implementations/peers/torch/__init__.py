"""PyTorch: eager kernels, compiled where that is faster, and CUDA graphs on a GPU."""
