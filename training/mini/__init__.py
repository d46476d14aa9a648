"""The embedded model's own recipe: its scenes, its codec and its four runs."""
