"""The latent cache: its sources, its files, and the batches that are drawn from it."""
