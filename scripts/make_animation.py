"""Draw the README's animation with mini: each shot's generated flow, above its video."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dynavid_core.camera.moves import parse_move
from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.model.signals import flow_pictures
from dynavid_core.pictures import to_uint8

OUTPUT = Path(__file__).resolve().parents[1] / "docs/images/dynavid.webp"
SHOTS = [
    ("red flip, meadow", "orbit:30"),
    ("blue run, desert", "orbit:-60"),
    ("yellow cartwheel, night", "hold"),
    ("purple spin, meadow", "dolly:1"),
]
CAPTION_HEIGHT = 24


def column(pipeline: Pipeline, prompt: str, move: str) -> list[np.ndarray]:
    request = Request(prompt)
    motion = pipeline.generate_motion(request, parse_move(move))
    flow, video = flow_pictures(motion.flow, motion.header).numpy(), pipeline.generate_video(request, motion)
    caption = Image.new("RGB", (video.shape[2], CAPTION_HEIGHT), "#181818")
    centre, font = (caption.width / 2, caption.height / 2), ImageFont.load_default(14)
    ImageDraw.Draw(caption).text(centre, f"{prompt}  |  {move}", "white", font, "mm")
    # The flow's first picture is blank padding.
    return [np.vstack([to_uint8(f), to_uint8(v), caption]) for f, v in zip(flow[1:], video[:-1], strict=True)]


def main() -> None:
    pipeline = Pipeline()
    columns = [column(pipeline, *shot) for shot in SHOTS]
    first, *rest = (Image.fromarray(np.hstack(frame)) for frame in zip(*columns, strict=True))
    first.save(OUTPUT, save_all=True, append_images=rest, duration=round(1000 / 12), loop=0, quality=80)


if __name__ == "__main__":
    main()
