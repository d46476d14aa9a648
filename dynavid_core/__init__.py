"""Motion as a value, and the DynaVid models that make and follow it. Nothing here imports ComfyUI."""

__version__ = "0.1.0"
