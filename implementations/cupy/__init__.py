"""cuBLAS where the products dominate, fused kernels where the launches do. See `network.py`."""
