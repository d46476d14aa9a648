"""The models' inputs. The trainer and both hosts build them here, so that they cannot drift apart."""

import math

import numpy as np
import torch

from ..camera.path import CameraPath
from ..clip import Clip, frames_that_fit
from ..errors import DynaVidError
from ..flow.field import Flow
from ..parallel import for_each_frame
from ..progress import Progress, no_progress
from .spec import Header, TransformerSpec


def flow_pictures(
    flow: Flow, header: Header, clip: Clip | None = None, progress: Progress = no_progress
) -> torch.Tensor:
    """RGB [T, H, W, 3] in 0..1 for the VAE. Picture k is the flow into frame k; picture 0 is padding.

    The flow is fitted to `clip` a field at a time, so that no second flow is held beside the pictures.
    """
    from ..flow.edit import conformed_steps

    clip = clip or flow.clip
    code, step = header.code_at(clip.width), conformed_steps(flow, clip)
    pictures = np.empty((clip.frames, clip.height, clip.width, 3), np.float32)

    def draw(frame: int) -> None:
        is_blank = frame == 0 and header.first_slot == "zero"
        field = np.zeros((1, clip.height, clip.width, 2)) if is_blank else step(max(frame - 1, 0)).vectors
        code.encode(field, out=pictures[frame : frame + 1])

    for_each_frame(draw, clip.frames, progress)
    return torch.from_numpy(pictures)


def pictures_to_flow(pictures: torch.Tensor, header: Header, progress: Progress = no_progress) -> Flow:
    """The inverse of `flow_pictures`."""
    if not torch.isfinite(pictures.sum()):
        raise DynaVidError("The motion model produced NaN. Load the model and its VAE at a higher precision.")
    code = header.code_at(pictures.shape[2])
    return Flow(code.decode(pictures[1:].float().cpu().numpy(), progress), header.fps)


def video_clip(motion: Clip, header: Header, width: int = 0, height: int = 0, frames: int = 0) -> Clip:
    """What stage 2 samples for a flow of this shape.

    Each 0 is chosen here: the flow's shape at no more than the trained area, and its duration at
    the trained rate, up to the trained length.
    """
    natural_width, natural_height = _natural_size(motion, header)
    available = math.floor((motion.frames - 1) * header.fps / motion.fps + 1e-6) + 1
    if available < max(frames, 5):
        raise DynaVidError(
            f"The motion lasts {available} frames at this model's {header.fps:g} fps, but the video needs "
            f"{max(frames, 5)}. Use a longer motion, slow it down, or ask for fewer frames."
        )
    length = frames or min(frames_that_fit(available), header.frames)
    return header.clip(width or natural_width, height or natural_height, length)


def _natural_size(motion: Clip, header: Header) -> tuple[int, int]:
    if header.transformer.position_code:
        return header.width, header.height
    shrink = min(1.0, math.sqrt(header.width * header.height / (motion.width * motion.height)))
    step = header.transformer.side_multiple
    width, height = (max(1, round(side * shrink / step)) * step for side in (motion.width, motion.height))
    return width, height


def fit_camera(camera: CameraPath, header: Header, clip: Clip) -> CameraPath:
    """One pose per frame, relative to the first, in the unit that the camera branch was trained in."""
    return camera.resampled(clip.frames, clip.fps).scaled_to(header.subject_distance).relative()


def pad_text(embedding: torch.Tensor, spec: TransformerSpec) -> torch.Tensor:
    """A prompt's true tokens [n, width], cut or zero-padded to the length that the model attends to."""
    return torch.nn.functional.pad(embedding, (0, 0, 0, spec.text_tokens - len(embedding)))


def keep_first_frame(
    noisy: torch.Tensor, timesteps: torch.Tensor, first_latent: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Start-image conditioning: latent frame 0 is clean, and its timestep is 0.

    Takes latents [B, C, t, h, w], timesteps [B] and the image's latent [B, C, 1, h, w]. Returns the
    model's input and one timestep per latent frame, [B, t].
    """
    per_frame = timesteps[:, None].repeat(1, noisy.shape[2])
    per_frame[:, 0] = 0
    return torch.cat([first_latent.to(noisy), noisy[:, :, 1:]], dim=2), per_frame
