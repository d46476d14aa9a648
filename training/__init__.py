"""Datasets, training and evaluation: everything that builds a DynaVid checkpoint."""
