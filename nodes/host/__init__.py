"""Every contact with ComfyUI's internals, so that a node is only a schema and a short method."""
