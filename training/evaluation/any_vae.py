"""Pictures through a VAE and back: mini's codec, or any image or video autoencoder of diffusers'."""

from pathlib import Path
from typing import Any

import torch

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.base_model import best_device, load_codec
from dynavid_core.mini.codec import CODEC_FILE
from dynavid_core.model.spec import MINI_BASE_MODEL


class AnyVae:
    """`source` is "mini", a folder with mini's codec, or the folder or hub id of a VAE or of its pipeline."""

    def __init__(self, source: str) -> None:
        self._device = best_device()
        self._is_mini = source in ("mini", MINI_BASE_MODEL) or (Path(source) / CODEC_FILE).is_file()
        self._model: Any
        if self._is_mini:
            self.name = "Mini's codec"
            self._model = load_codec(MINI_BASE_MODEL if source == "mini" else source, self._device)
        else:
            self.name = Path(source).resolve().name if Path(source).exists() else source
            self._model = _load(source).to(self._device).eval()
        self.takes_video = self._is_mini or any(
            isinstance(module, torch.nn.Conv3d) for module in self._model.encoder.modules()
        )

    @torch.no_grad()
    def round_trip(self, pictures: torch.Tensor) -> torch.Tensor:
        """RGB [T, H, W, 3] in 0..1, through the mean of the latent's distribution."""
        if self._is_mini:
            return self._model.decode(self._model.encode(pictures)).cpu()
        frames = pictures.to(self._device).permute(0, 3, 1, 2) * 2 - 1
        if self.takes_video:
            back = self._through(frames.transpose(0, 1)[None])[0].transpose(0, 1)
        else:
            back = torch.cat([self._through(frame) for frame in frames.split(1)])
        if back.shape != frames.shape:
            raise DynaVidError(
                f"{self.name} returned {len(back)} frames for {len(frames)}. "
                "Use a length that it keeps, such as 9 or 17."
            )
        return (back.permute(0, 2, 3, 1) / 2 + 0.5).clamp(0, 1).cpu()

    def _through(self, pictures: torch.Tensor) -> torch.Tensor:
        latent = self._model.encode(pictures, return_dict=False)[0]
        latent = latent if isinstance(latent, torch.Tensor) else latent.mode()
        return self._model.decode(latent, return_dict=False)[0]


def _load(source: str) -> Any:
    from diffusers import AutoModel

    failure = ""
    for part in ("vae", None):
        try:
            model = AutoModel.from_pretrained(source, subfolder=part, use_safetensors=True)
        except (OSError, ValueError) as error:
            failure = f" ({str(error).splitlines()[0]:.150})"
            continue
        if hasattr(model, "encode") and hasattr(model, "decode"):
            return model
    raise DynaVidError(
        f"No VAE loaded from {source}{failure}. Give mini, or a folder or hub id in diffusers' layout."
    )
