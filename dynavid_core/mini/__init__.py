"""The embedded miniature model: its codec, text encoder and weights."""

from pathlib import Path

WEIGHTS_FOLDER = Path(__file__).parent / "weights"
