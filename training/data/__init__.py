"""From footage to batches: ingest, the latent cache, and the order of training."""
