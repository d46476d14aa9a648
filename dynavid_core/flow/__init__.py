"""Optical flow: the value, its colour codes, files, estimation, editing and measurement."""
