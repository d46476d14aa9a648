"""The embedded miniature model: its codec, text encoder and weights."""
