"""A scene and its depth, as a person looks them over."""

import numpy as np

from ..parallel import for_each_frame
from .world import Scene

MOST_NAMES = 12


def summarise(scene: Scene) -> str:
    moves = any(shape.motion for shape in scene.shapes)
    length = f"{scene.duration:.2f} s" if scene.duration else "Endless" if moves else "Still"
    triangles = sum(len(shape.mesh.triangles) for shape in scene.shapes)
    text = f"{length}, {triangles:,} triangles" + (", with a camera." if scene.camera else ".")
    if scene.first_key > 1e-3:
        # Blender puts frame 1, where its shots begin, at one frame's time.
        text += f" It holds still for its first {scene.first_key:.4g} s: raise start to skip that."
    if len(scene.animations) > 1:
        names = [f"{number} {name}".strip() for number, name in enumerate(scene.animations[:MOST_NAMES], 1)]
        text += f" Animations: {', '.join(names)}{'...' if len(scene.animations) > MOST_NAMES else '.'}"
    return text


def depth_pictures(depth: np.ndarray) -> np.ndarray:
    """Inverse depth [T, H, W] in 0..1, as depth ControlNets take it: near is white, and the sky black.

    One range serves the whole clip, so that it does not flicker.
    """
    sample = depth[:, ::4, ::4]
    sample = sample[np.isfinite(sample)]
    # The few nearest pixels may be a surface that brushes the lens.
    near, far = np.percentile(sample, [0.5, 100]).tolist() if sample.size else (1.0, 1.0)
    darkest = 1 / max(1.25 * far, 2 * near)
    levels = np.empty(depth.shape, np.float32)

    def draw(index: int) -> None:
        np.clip((1 / depth[index] - darkest) / (1 / near - darkest), 0, 1, out=levels[index])

    for_each_frame(draw, len(depth))
    return levels
