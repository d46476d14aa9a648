"""Shot lists, run through a ComfyUI server over HTTP."""
