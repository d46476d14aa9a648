"""Rendered video in place of rendered flow: does the renders' look come along with their motion?"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from dynavid_core.headless.model_folder import Stage
from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.headless.sampling import Conditions, paper_scheduler, sample_latent, seeded_noise
from dynavid_core.mini.codec import MiniCodec
from dynavid_core.mini.text import MiniTextEncoder, embed
from dynavid_core.model.checkpoint import read_checkpoint
from dynavid_core.scene.world import Ground, Scene, Sky

from ...data.store import INDEX_FILE, CacheWriter
from ...mini.footage import film
from ...mini.recipe import header
from ...mini.scenes import CLIP, Shot, random_shot
from ..finding import Finding
from ..recognition import ACCURACY_COLUMNS, Recogniser, accuracy, draw_sheet, generations
from ..short_runs import TUNING_STEPS, ShortRuns

CLAY_SHOTS = 300
_CLAY = np.full(3, 0.8)
_GROUND = Ground(2, ((0.3,) * 3, (0.42,) * 3))
_SKY = Sky((0.55,) * 3, (0.45,) * 3, 10, ((0.3,) * 3, (0.38,) * 3))
_SHEET_CLIPS = 4


def clay(shot: Shot) -> Shot:
    """The same motion as an untextured render, whose caption can name only the action."""
    shapes = tuple(replace(shape, mesh=replace(shape.mesh, colors=_CLAY)) for shape in shot.scene.shapes)
    words = {topic: word for topic, word in shot.words.items() if topic == "action"}
    return Shot(Scene(shapes, _GROUND, _SKY), shot.camera, words)


def tuned_on_renders(runs: ShortRuns) -> Path:
    cache = runs.folder / "clay"
    if not (cache / INDEX_FILE).is_file():
        codec = MiniCodec.load(runs.codec_file)
        with CacheWriter(cache, header("video")) as writer:
            for seed in range(runs.recipe.scaled(CLAY_SHOTS)):
                shot = clay(random_shot(seed))
                latent = codec.encode(film(shot).frames).half()
                writer.add(f"shot {seed}", CLIP, text=embed(shot.words), video=latent, prompt=shot.caption)
    caches = [runs.recipe.folder / "slow", cache]
    return runs.train("video-slow-clay", "video", caches, TUNING_STEPS, base=runs.finished("video"))


def rendered_video_finding(
    runs: ShortRuns, pipeline: Pipeline, clips: int, sheet: Path, recogniser: Recogniser
) -> Finding:
    makers = {
        "Video model, slow footage only": _one_stage(runs.finished("video"), runs),
        "Fine-tuned 1:1 on rendered video": _one_stage(tuned_on_renders(runs), runs),
        "Two stages, rendered flow": lambda request: pipeline.generate_video(
            request, pipeline.generate_motion(request)
        ),
    }
    arms = {name: generations(make, clips) for name, make in makers.items()}
    # Every fifth seed, so that the few shown have each colour and each action.
    shown = [example for examples in arms.values() for example in examples[::5][:_SHEET_CLIPS]]
    draw_sheet(shown, recogniser.recognise(shown), sheet)
    method = (
        f"The fine-tune is {runs.recipe.scaled(TUNING_STEPS)} steps on slow shots "
        f"and {runs.recipe.scaled(CLAY_SHOTS)} fast ones rendered in grey clay. "
        "Every row has the same prompts and seeds, and no camera."
    )
    rows = [accuracy(name, examples, recogniser) for name, examples in arms.items()]
    return Finding("rendered-video", method, ACCURACY_COLUMNS, rows)


def _one_stage(weights: Path, runs: ShortRuns) -> Callable[[Request], np.ndarray]:
    own, codec, text = read_checkpoint(weights)[0], MiniCodec.load(runs.codec_file), MiniTextEncoder()
    model = Stage(weights, own, None, None, own.base_model).load(torch.device("cpu"), torch.float32)

    def make(request: Request) -> np.ndarray:
        conditions = Conditions(text.encode(request.prompt)[None], text.encode("")[None], own.cfg)
        noise = seeded_noise((1, *CLIP.latent_shape), request.seed)
        return codec.decode(
            sample_latent(model, noise, conditions, paper_scheduler(own.shift, own.steps))[0]
        ).numpy()

    return make
