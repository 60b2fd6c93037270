"""Training one model with one plugin: `harness train` and `harness.Classifier`."""
