"""Measuring videos, flow and cameras."""
