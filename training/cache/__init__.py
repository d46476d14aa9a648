"""Filling the latent cache, from ingested footage, a built dataset or the authors' layout."""
