"""Short training runs with the codec and configs of a `dynavid-train mini` folder, for the ablations."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.pipeline import Pipeline
from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import embed
from dynavid_core.model.signals import flow_pictures
from dynavid_core.model.spec import Header, Kind

from ..config import DatasetConfig
from ..data.store import INDEX_FILE, CacheWriter
from ..mini.footage import flow_of
from ..mini.recipe import Recipe, header, train_quickly
from ..mini.scenes import CLIP, Shot, random_shot
from ..run_folder import weights_file

# Each arm's data. The slow shots stand for real footage, and the fast ones for rendered motion.
MIXES = {
    "No synthetic motion": ("slow",),
    "No batch mixing": ("fast",),
    "Both, 1:1": ("slow", "fast"),
}
MOTION_STEPS, CAMERA_STEPS, TUNING_STEPS = 400, 300, 150
SHOTS = {"slow": 800, "fast": 400}
SMALL_CLIP = replace(CLIP, width=CLIP.width // 2, height=CLIP.height // 2)
# The paper's real cameras move about a fifth as fast as its rendered ones.
_SLOW_CAMERA_PACE = 0.2


def paced_shot(seed: int, pace: str) -> Shot:
    """A slow shot has a slow figure, and only the start of its camera's move."""
    shot = random_shot(seed, slow=pace == "slow")
    if pace == "fast":
        return shot
    return replace(shot, camera=replace(shot.camera.at(CLIP.times * _SLOW_CAMERA_PACE), times=CLIP.times))


def _halved(model: Header) -> Header:
    size = {"width": SMALL_CLIP.width, "height": SMALL_CLIP.height}
    return model.model_copy(update=size | {"flow_scale": model.flow_scale / 2, "half_size": False})


@dataclass(frozen=True)
class ShortRuns:
    """Runs lie under `findings/` in the recipe's folder, and a finished one is not trained again."""

    recipe: Recipe

    def __post_init__(self) -> None:
        for file in (self.codec_file, self.finished("motion"), self.finished("video")):
            if not file.is_file():
                raise DynaVidError(f"{file} is missing. Give a folder that `dynavid-train mini` has filled.")

    @property
    def folder(self) -> Path:
        share = self.recipe.share
        return self.recipe.folder / ("findings" if share == 1 else f"findings-{share:g}")

    @property
    def codec_file(self) -> Path:
        return self.recipe.model_folder / CODEC_FILE

    def finished(self, kind: Kind) -> Path:
        return self.recipe.model_folder / f"{kind}.safetensors"

    def cache(self, pace: str) -> Path:
        folder = self.folder / pace
        if not (folder / INDEX_FILE).is_file():
            codec, model = MiniCodec.load(self.codec_file), _halved(header("motion"))
            with CacheWriter(folder, model) as cache:
                for seed in range(self.recipe.scaled(SHOTS[pace])):
                    shot = paced_shot(seed, pace)
                    latent = codec.encode(flow_pictures(flow_of(shot, SMALL_CLIP), model)).half()
                    words = embed(shot.words)
                    cache.add(f"shot {seed}", SMALL_CLIP, text=words, flow=latent, camera=shot.camera)
        return folder

    def train(self, name: str, kind: Kind, caches: Iterable[Path], steps: int, **changes: object) -> Path:
        """Mini's own config for `kind`, with stage 1 at half size. Returns the checkpoint."""
        config = self.recipe.config("motion_start" if kind == "motion" else kind)
        steps = self.recipe.scaled(steps)
        settings = {
            "model": config.model if kind == "video" else _halved(config.model),
            "output": self.folder / name,
            "datasets": tuple(DatasetConfig(cache=cache) for cache in caches),
            "sizes": {},
            "steps": steps,
            "optimizer": config.optimizer.model_copy(update={"warmup_steps": steps // 10}),
            "keep_checkpoints": 1,
        }
        train_quickly(config.model_copy(update=settings | changes))
        return weights_file(self.folder / name)

    def pretrained_motion(self) -> Path:
        """The paper's run A."""
        return self.train("motion", "motion", [self.cache("slow")], MOTION_STEPS)

    def camera_branch(
        self, start: str = "copy", train_encoder: bool = True, paces: Sequence[str] = ("slow", "fast")
    ) -> Path:
        """The paper's runs C and D in one, with a single block, which halves the cost.

        The base is mini's own: on `pretrained_motion`, a run this short learns nothing of the camera.
        """
        name = "-".join(["branch", start, "trained" if train_encoder else "frozen", *paces])
        model = _halved(self.recipe.config("camera_branch").model)
        choices = {
            "model": model.model_copy(
                update={"branch": model.branch_spec.model_copy(update={"layers": (1,)})}
            ),
            "base": self.finished("motion"),
            "branch_start": start,
            "train_camera_encoder": train_encoder,
        }
        return self.train(name, "camera_branch", map(self.cache, paces), CAMERA_STEPS, **choices)

    def tuned_motion(self, paces: Sequence[str]) -> Path:
        """The paper's run B."""
        return self.train(
            "-".join(["motion", *paces]),
            "motion",
            map(self.cache, paces),
            TUNING_STEPS,
            base=self.pretrained_motion(),
        )

    def pipeline(self, motion: Path, camera_branch: Path | None = None) -> Pipeline:
        """Stage 1, from a model folder in the run of the last checkpoint given."""
        folder = (camera_branch or motion).parents[1] / "model"
        folder.mkdir(exist_ok=True)
        files = {
            CODEC_FILE: self.codec_file,
            "motion.safetensors": motion,
            "camera_branch.safetensors": camera_branch,
        }
        for name, source in files.items():
            if source:
                shutil.copyfile(source, folder / name)
        return Pipeline(folder)
