"""Step 1 of a run: finding the workload and the plugins that the user named."""
