"""Fused SIMD kernels on threads. Start at `network.py` or `vector.py`."""
