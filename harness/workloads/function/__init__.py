"""The workload that a user's own function makes: a `reference`, and `inputs` for it."""
