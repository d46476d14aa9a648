"""Mini from nothing: its codec, its caches, and the runs of configs/mini/."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.model.checkpoint import read_checkpoint, save_checkpoint
from dynavid_core.model.spec import Header, Kind
from dynavid_core.progress import Progress, no_progress

from ..config import TrainConfig, read_config
from ..data.store import INDEX_FILE
from ..run_folder import weights_file
from ..trainer import Trainer
from .dataset import codec_examples, write_cache
from .fit_codec import fit_decoder, fit_encoder, has_fast_bfloat16, save_codec
from .scenes import Shot, plain_shot, random_shot, roaming_shot
from .short_attention import use_short_attention

CODEC_SHOTS, FINDER_STEPS, DECODER_STEPS = 200, 2000, 4000
# Each cache's shots by seed, and how many.
CACHES: dict[str, tuple[Callable[[int], Shot], int]] = {
    "slow": (partial(random_shot, slow=True), 3000),
    "roaming": (roaming_shot, 3000),
    "fast": (random_shot, 1200),
    "plain": (plain_shot, 1600),
    "held": (partial(plain_shot, held=True), 160),
}
# Only slow shots are kept as video, so no run sees a fast picture.
_FILMED = ("slow", "roaming")
RUNS = ("motion_start", "motion", "camera_branch", "video_start", "video", "flow_branch")

_CONFIGS_FOLDER = Path("runs/mini")


def header(kind: Kind) -> Header:
    return read_config(Path("mini", kind)).model


@dataclass(frozen=True)
class Recipe:
    """Builds `folder/model`. Finished parts are kept, so a second call resumes.

    `share` scales every amount of work: 0.01 is a trial of the whole path.
    """

    folder: Path
    share: float = 1.0
    compile: bool = True

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def build_codec(self, progress: Progress = no_progress) -> None:
        if not (path := self.model_folder / CODEC_FILE).exists():
            examples = codec_examples(header("motion"), self.scaled(CODEC_SHOTS))
            codec = fit_encoder(examples, self.scaled(FINDER_STEPS))
            fit_decoder(codec, examples, self.scaled(DECODER_STEPS), progress)
            save_codec(codec, path)

    def build_cache(self, name: str, progress: Progress = no_progress) -> None:
        shot_of, count = CACHES[name][0], self.scaled(CACHES[name][1])

        def shots() -> Iterator[Shot]:
            for seed in range(count):
                yield shot_of(seed)
                progress(seed + 1, count)

        if not (self.folder / name / INDEX_FILE).exists():
            codec = MiniCodec.load(self.model_folder / CODEC_FILE)
            write_cache(self.folder / name, header("motion"), codec, shots(), with_video=name in _FILMED)

    def build_checkpoint(self, run: str, progress: Progress = no_progress) -> None:
        config = self.config(run)
        train_quickly(config, progress)
        trained, weights = read_checkpoint(weights_file(config.output))
        compact = {key: _compact(key, weight) for key, weight in weights.items()}
        save_checkpoint(self.model_folder / f"{trained.kind}.safetensors", compact, trained)

    def config(self, run: str) -> TrainConfig:
        """The shipped config, moved to this folder and fitted to this share and machine."""
        config = read_config(Path("mini", run))
        return config.model_copy(
            update={
                "output": self._moved(config.output),
                "base": self._moved(config.base),
                "branch_start": self._moved(config.branch_start),
                "datasets": tuple(
                    d.model_copy(update={"cache": self._moved(d.cache)}) for d in config.datasets
                ),
                "steps": self.scaled(config.steps),
                "precision": "bf16" if torch.cuda.is_available() or has_fast_bfloat16() else "float32",
                "compile": self.compile,
            }
        )

    def _moved(self, place: Path | str) -> Path | str:
        return self.folder / place.relative_to(_CONFIGS_FOLDER) if isinstance(place, Path) else place

    def scaled(self, amount: int) -> int:
        return max(2, round(amount * self.share))


def train_quickly(config: TrainConfig, progress: Progress = no_progress) -> None:
    """The ordinary trainer, with the attention that suits a few hundred tokens."""
    trainer = Trainer(config)
    use_short_attention(trainer.trainee.model)
    # Left on, the compiler would turn the plain products back into the fused kernel.
    with torch._inductor.config.patch(pattern_matcher=False):
        trainer.run(progress)


def _compact(key: str, weight: torch.Tensor) -> torch.Tensor:
    """The blocks' matrices are stored in 8 bits, which keeps all of mini under 20 MB."""
    in_block = "blocks." in key and weight.ndim == 2 and "_proj" not in key
    return weight.to(torch.float8_e4m3fn if in_block else torch.bfloat16)
