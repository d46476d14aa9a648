"""Videos whose motion is known: a texture that slides to the right."""

from fractions import Fraction

import av
import cv2
import numpy as np


def sliding(frames, speed=1, seed=0, size=(64, 64)):
    """uint8 [T, H, W, 3], moving `speed` whole pixels a frame."""
    width, height = size
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 4, 3), np.uint8)
    texture = cv2.resize(coarse, (2 * width, height), interpolation=cv2.INTER_CUBIC)
    return np.stack([np.roll(texture, speed * t, axis=1)[:, :width] for t in range(frames)])


def write_footage(path, frames, fps=12, caption="a red figure runs", times=None, rotation=0):
    """`times` gives a variable rate. With `rotation`, the frames are stored turned, as a phone's are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stored, rate = np.rot90(frames, -rotation // 90, axes=(1, 2)), Fraction(fps).limit_denominator(1001)
    with av.open(str(path), "w") as box:
        stream = box.add_stream("libx264", rate=rate, options={"crf": "10", "preset": "ultrafast"})
        context = stream.codec_context
        context.height, context.width = stored.shape[1:3]
        context.pix_fmt = "yuv444p"
        context.time_base = tick = 1 / rate if times is None else Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for t, picture in enumerate(stored):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = t if times is None else round(1000 * times[t]), tick
            box.mux(stream.encode(frame))
        box.mux(stream.encode())
    if caption:
        path.with_suffix(".txt").write_text(caption, encoding="utf-8")
    return path


def write_poses(path, frames, fps=12):
    """RealEstate10K's text, for a camera that is at x = 0.1 t in frame t."""
    rows = [
        f"{round(1e6 * t / fps)} 1 1 0.5 0.5 0 0 1 0 0 {-0.1 * t:.3f} 0 1 0 0 0 0 1 0" for t in range(frames)
    ]
    path.write_text("\n".join(["a title", *rows]), encoding="utf-8")
