"""Hand-written GPU kernels in Numba. Start at `network.py`."""
