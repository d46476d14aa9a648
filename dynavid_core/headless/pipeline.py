"""Both stages, from a folder of checkpoints."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from ..camera.path import CameraPath
from ..clip import Clip
from ..errors import DynaVidError
from ..flow.field import Flow
from ..mini import WEIGHTS_FOLDER
from ..model.components import Codec
from ..model.schedule import Shortcuts
from ..model.signals import fit_camera, flow_pictures, pad_text, pictures_to_flow, video_clip
from ..model.spec import MINI_BASE_MODEL, Header
from ..pictures import cover
from ..progress import Progress, no_progress
from .base_model import best_device, compute_dtype, load_codec, load_text_encoder
from .model_folder import Stage, motion_stage, video_stage
from .sampling import Conditions, paper_scheduler, sample_latent, seeded_noise
from .transformer import ControlledTransformer


@dataclass(frozen=True)
class Request:
    """One shot. Each 0 stands for the checkpoint's own value."""

    prompt: str
    seed: int = 42
    width: int = 0
    height: int = 0
    frames: int = 0
    steps: int = 0
    cfg: float = 0.0
    strength: float = 1.0
    shortcuts: Shortcuts = Shortcuts()  # noqa: RUF009  (frozen)

    def __post_init__(self) -> None:
        if not math.isfinite(self.cfg + self.strength):
            raise DynaVidError(f"cfg is {self.cfg} and strength is {self.strength}. Give finite numbers.")


@dataclass(frozen=True)
class GeneratedMotion:
    """Stage 1's result. It is decoded only if something asks for `flow`."""

    latent: torch.Tensor
    header: Header
    clip: Clip
    codec: Codec

    @cached_property
    def flow(self) -> Flow:
        with torch.no_grad():
            return pictures_to_flow(self.codec.decode(self.latent), self.header)

    def latent_suits(self, header: Header, clip: Clip) -> bool:
        same_meaning = self.header.latent_meaning(clip.width) == header.latent_meaning(clip.width)
        return same_meaning and self.clip == clip


class Pipeline:
    """Keeps one stage's transformer loaded at a time, since two 5B models rarely fit together."""

    def __init__(self, folder: Path = WEIGHTS_FOLDER, device: torch.device | None = None) -> None:
        self.folder = folder
        self.device = device or best_device()
        self._loaded: dict[Stage, ControlledTransformer] = {}
        self._codecs: dict[str, Codec] = {}
        self._texts: dict[tuple[str, str], list[torch.Tensor]] = {}

    @torch.no_grad()
    def generate_motion(
        self, request: Request, camera: CameraPath | None = None, progress: Progress = no_progress
    ) -> GeneratedMotion:
        stage = motion_stage(self.folder, with_camera=camera is not None)
        header = stage.header
        clip = header.clip(request.width, request.height, request.frames)
        self._encode_prompt(stage, request.prompt)
        control = None
        if camera is not None:
            branch = self._model(stage).branch
            assert branch is not None and branch.camera_encoder is not None
            fitted = fit_camera(camera, header, clip)
            control = branch.camera_encoder.encode_path(fitted, clip, self.device, compute_dtype(self.device))
        latent = self._sample(stage, request, clip, control, None, progress)
        return GeneratedMotion(latent, header, clip, self._codec(stage))

    @torch.no_grad()
    def generate_video(
        self,
        request: Request,
        motion: Flow | GeneratedMotion,
        image: np.ndarray | None = None,
        progress: Progress = no_progress,
    ) -> np.ndarray:
        """RGB [T, H, W, 3] in 0..1 at the flow branch's frame rate. `image` is uint8 [H, W, 3]."""
        stage = video_stage(self.folder)
        header, codec = stage.header, self._codec(stage)
        clip = self.video_clip(request, motion)
        if isinstance(motion, GeneratedMotion) and motion.latent_suits(header, clip):
            control = motion.latent
        else:
            flow = motion if isinstance(motion, Flow) else motion.flow
            control = codec.encode(flow_pictures(flow, header, clip))
        first = None
        if image is not None:
            first = codec.encode(
                torch.from_numpy(cover(image[None], clip.width, clip.height) / np.float32(255))
            )
        return codec.decode(self._sample(stage, request, clip, control, first, progress)).cpu().numpy()

    def video_clip(self, request: Request, motion: Flow | GeneratedMotion) -> Clip:
        """The shape of the video that `generate_video` makes."""
        header = video_stage(self.folder).header
        if isinstance(motion, GeneratedMotion) and motion.clip.fps == header.fps:
            own = motion.clip
            return video_clip(
                own, header, request.width or own.width, request.height or own.height, request.frames
            )
        return video_clip(motion.clip, header, request.width, request.height, request.frames)

    def _sample(
        self,
        stage: Stage,
        request: Request,
        clip: Clip,
        control: torch.Tensor | None,
        first_latent: torch.Tensor | None,
        progress: Progress,
    ) -> torch.Tensor:
        header = stage.header
        text, negative = (
            pad_text(t, header.transformer)[None] for t in self._encode_prompt(stage, request.prompt)
        )
        conditions = Conditions(
            text,
            negative,
            request.cfg or header.cfg,
            control=None if control is None else control[None],
            control_cutoff=header.control_cutoff,
            strength=request.strength,
            first_latent=None if first_latent is None else first_latent[None],
        )
        noise = seeded_noise((1, *clip.latent_shape), request.seed)
        scheduler = paper_scheduler(header.shift, request.steps or header.steps)
        return sample_latent(self._model(stage), noise, conditions, scheduler, request.shortcuts, progress)[0]

    def _model(self, stage: Stage) -> ControlledTransformer:
        if stage not in self._loaded:
            self._loaded.clear()
            self._loaded[stage] = stage.load(self.device, compute_dtype(self.device))
        return self._loaded[stage]

    def _codec(self, stage: Stage) -> Codec:
        if stage.base_model not in self._codecs:
            self._codecs[stage.base_model] = load_codec(stage.base_model, self.device)
        return self._codecs[stage.base_model]

    def _encode_prompt(self, stage: Stage, prompt: str) -> list[torch.Tensor]:
        """The prompt's embedding and the negative's."""
        key = (stage.base_model, prompt)
        if key not in self._texts:
            # UMT5 is 11 GB, so no stage stays loaded beside it.
            if stage.base_model != MINI_BASE_MODEL:
                self._loaded.clear()
            encoder = load_text_encoder(stage.base_model, self.device)
            self._texts = {key: [encoder.encode(text) for text in (prompt, encoder.negative_prompt)]}
        return self._texts[key]
