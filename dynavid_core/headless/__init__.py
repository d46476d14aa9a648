"""Both stages on diffusers, with no ComfyUI."""
