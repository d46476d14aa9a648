"""Fréchet distances between sets of videos: FVD, and the same distance on other features."""

import warnings
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.base_model import best_device
from dynavid_core.video import stream_video

I3D_ADVICE = (
    "Give --i3d StyleGAN-V's i3d_torchscript.pt, which github.com/universome/fvd-comparison links to."
)
_I3D_SIDE, _I3D_FEATURES = 224, 400
_PICTURES_PER_VIDEO = 4


class Features(Protocol):
    label: str

    def __call__(self, frames: list[np.ndarray]) -> np.ndarray:
        """One vector for a clip's uint8 frames."""


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between Gaussians fitted to [N, D] and [M, D].

    The trace of the covariances' square root is a sum of singular values, which stays exact with fewer
    videos than dimensions, where a matrix square root does not.
    """
    a, b = (np.linalg.qr((x - x.mean(axis=0)) / np.sqrt(len(x) - 1))[1] for x in (first, second))
    shift = np.square(first.mean(axis=0) - second.mean(axis=0)).sum()
    return max(
        float(shift + np.square(a).sum() + np.square(b).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")), 0.0
    )


def first_frames(video: Path, count: int) -> list[np.ndarray]:
    with closing(stream_video(video)) as stream:
        frames = [frame for _, frame in islice(stream, count)]
    if len(frames) < count:
        raise DynaVidError(
            f"{video} has {len(frames)} frames, and {count} are compared. Lower --frechet-frames."
        )
    return frames


class I3d:
    """The logits of StyleGAN-V's TorchScript port of the network that defines FVD."""

    label = "FVD"

    def __init__(self, path: Path) -> None:
        self._path, self._device = path, best_device()
        with path.open("rb") as file, warnings.catch_warnings():
            # TorchScript is deprecated, but the standard weights come in no other PyTorch form.
            warnings.simplefilter("ignore", FutureWarning)
            try:
                self._model = torch.jit.load(file, self._device).eval()
            except RuntimeError:
                raise DynaVidError(f"{path.name} is not a TorchScript model. {I3D_ADVICE}") from None

    @torch.no_grad()
    def __call__(self, frames: list[np.ndarray]) -> np.ndarray:
        # As in the reference: stretched to a square with no antialiasing, and in -1..1.
        pictures = (
            torch.from_numpy(frame).to(self._device).permute(2, 0, 1)[None].float() for frame in frames
        )
        video = torch.stack(
            [torch.nn.functional.interpolate(p, _I3D_SIDE, mode="bilinear") for p in pictures], 2
        )
        try:
            features = self._model(video / 127.5 - 1, rescale=False, resize=False, return_features=True)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            reason = str(error).strip().splitlines()[-1]
            raise DynaVidError(
                f"{self._path.name} does not run as I3D does ({reason:.100}). {I3D_ADVICE}"
            ) from None
        if features.numel() != _I3D_FEATURES:
            raise DynaVidError(
                f"{self._path.name} gives {features.numel()} features, not I3D's 400. {I3D_ADVICE}"
            )
        return features.double().cpu().numpy().ravel()


class PictureFeatures:
    """An image model's pooled output, averaged over a few frames. It cannot see motion."""

    def __init__(self, source: str) -> None:
        from transformers import AutoImageProcessor, AutoModel

        self.label = f"Fréchet distance on {Path(source).name} frames (not FVD)"
        try:
            self._prepare = AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
            self._model = AutoModel.from_pretrained(source, use_safetensors=True, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise DynaVidError(
                f"{source} did not load ({str(error).splitlines()[0]:.150}). "
                "Give an image model's folder or hub id, such as facebook/dinov2-small."
            ) from None
        self._model.to(best_device()).eval()

    @torch.no_grad()
    def __call__(self, frames: list[np.ndarray]) -> np.ndarray:
        chosen = [frames[round(t)] for t in np.linspace(0, len(frames) - 1, _PICTURES_PER_VIDEO)]
        inputs = self._prepare(images=chosen, return_tensors="pt").to(self._model.device)
        return self._model(**inputs).pooler_output.flatten(1).double().mean(dim=0).cpu().numpy()
