"""Mini from nothing: its codec, two caches, and four runs of the ordinary trainer."""

from dataclasses import dataclass
from pathlib import Path

import torch

from dynavid_core.mini.codec import CODEC_FILE, MiniCodec
from dynavid_core.mini.text import TEXT_TOKENS, TEXT_WIDTH
from dynavid_core.model.checkpoint import read_checkpoint, save_checkpoint
from dynavid_core.model.spec import MINI_BASE_MODEL, BranchSpec, Header, Kind, TransformerSpec
from dynavid_core.progress import Progress, no_progress

from ..config import DatasetConfig, OptimizerConfig, TrainConfig
from ..data.store import INDEX_FILE
from ..run_folder import weights_file
from ..trainer import Trainer
from .dataset import codec_clips, write_cache
from .fit_codec import fit_decoder, fit_encoder, save_codec
from .scenes import CLIP, SUBJECT_DISTANCE
from .short_attention import use_short_attention

CODEC_SHOTS, DECODER_STEPS = 160, 4000
CACHE_SHOTS = {"fast": 2400, "slow": 4000}
STEPS: dict[Kind, int] = {"motion": 3000, "camera_branch": 3000, "video": 3000, "flow_branch": 3000}
BASES: dict[Kind, Kind] = {"camera_branch": "motion", "flow_branch": "video"}
BRANCHES: dict[Kind, BranchSpec] = {
    "camera_branch": BranchSpec(layers=(0, 1, 2), control_channels=32, ray_cell=2),
    "flow_branch": BranchSpec(layers=(0, 1, 2, 3)),
}


def header(kind: Kind) -> Header:
    return Header(
        kind=kind,
        base_model=MINI_BASE_MODEL,
        codec="mini",
        transformer=TransformerSpec(
            width=256,
            heads=4,
            ffn_width=512,
            layers=4,
            text_width=TEXT_WIDTH,
            text_tokens=TEXT_TOKENS,
            frequency_width=64,
            position_code=True,
        ),
        branch=BRANCHES.get(kind),
        width=CLIP.width,
        height=CLIP.height,
        frames=CLIP.frames,
        fps=CLIP.fps,
        half_size=kind in ("motion", "camera_branch"),
        flow_scale=16,
        subject_distance=SUBJECT_DISTANCE,
        shift=5 if kind in BRANCHES else 3,
        steps=10,
        cfg=1.5,
    )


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

    def build_codec(self, progress: Progress) -> None:
        if not (path := self.model_folder / CODEC_FILE).exists():
            clips, figures = codec_clips(header("motion"), self._scaled(CODEC_SHOTS))
            codec = fit_encoder(clips, figures)
            fit_decoder(codec, clips, self._scaled(DECODER_STEPS), progress)
            save_codec(codec, path)

    def build_cache(self, name: str, progress: Progress) -> None:
        if not (self.folder / name / INDEX_FILE).exists():
            codec, shots = MiniCodec.load(self.model_folder / CODEC_FILE), self._scaled(CACHE_SHOTS[name])
            write_cache(self.folder / name, header("motion"), codec, shots, name == "slow", progress)

    def build_checkpoint(self, kind: Kind, progress: Progress = no_progress) -> None:
        config = self.config(kind)
        trainer = Trainer(config)
        use_short_attention(trainer.trainee.model)
        # Left on, the compiler would turn the plain products back into the fused kernel.
        with torch._inductor.config.patch(pattern_matcher=False):
            trainer.run(progress)
        trained, weights = read_checkpoint(weights_file(config.output))
        save_checkpoint(
            self._file(kind), {key: _compact(key, value) for key, value in weights.items()}, trained
        )

    def config(self, kind: Kind) -> TrainConfig:
        makes_video = kind in ("video", "flow_branch")
        steps = self._scaled(STEPS[kind])
        caches = {"slow" if makes_video else "fast": 1}
        return TrainConfig(
            model=header(kind),
            output=self.folder / kind,
            datasets=tuple(DatasetConfig(cache=self.folder / name, weight=w) for name, w in caches.items()),
            # A branch learns on the rounded base that ships.
            base=self._file(BASES[kind]) if kind in BASES else "scratch",
            steps=steps,
            batch_size=10,
            micro_batch=10,
            text_dropout=0.05,
            first_frame_share=0.15 if makes_video else 0,
            control_noise=0.1 if kind == "flow_branch" else 0,
            optimizer=OptimizerConfig(
                name="muon",
                learning_rate=3e-3,
                betas=(0.9, 0.98),
                weight_decay=0.05,
                warmup_steps=min(60, steps // 10),
                schedule="linear",
                decay_share=0.7,
            ),
            precision="bf16"
            if torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported()
            else "float32",
            compile=self.compile,
            log_every=50,
            tensorboard=False,
        )

    def _file(self, kind: Kind) -> Path:
        return self.model_folder / f"{kind}.safetensors"

    def _scaled(self, amount: int) -> int:
        return max(2, round(amount * self.share))


def _compact(key: str, weight: torch.Tensor) -> torch.Tensor:
    """The blocks' matrices are stored in 8 bits, which keeps all of mini under 20 MB."""
    in_block = "blocks." in key and weight.ndim == 2 and "_proj" not in key
    return weight.to(torch.float8_e4m3fn if in_block else torch.bfloat16)
