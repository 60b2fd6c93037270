"""Where checking and timing run: on this machine, or on a Dask cluster."""
