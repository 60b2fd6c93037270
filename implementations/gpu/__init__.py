"""What the two GPU plugins share. Nothing here imports a GPU library."""
