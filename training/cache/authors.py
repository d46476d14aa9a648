"""The DynaVid authors' dataset layout, which holds latents and embeddings that are already encoded."""

from functools import partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field
from safetensors import SafetensorError
from safetensors.torch import load_file

from dynavid_core.camera.files import read_camera
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.colors import PAPER_SCALE, ColorCode
from dynavid_core.model.spec import Header

from ..data.sources import LISTINGS
from ..data.store import Part, Tensors, content_key
from ..ingest.manifest import digest_of, read_lines
from .encoders import Encoders, Piece, SetupError, sampled_digest

_FPS = 24.0
_FOLDERS_AND_KEYS: dict[Part, tuple[str, str]] = {
    "text": ("prompt_embeddings", "prompt_embedding"),
    "video": ("video_latent", "video_latent"),
    "flow": ("flow_latent_WAFT", "flow_latent"),
}


class AuthorsItem(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    name: str = Field(alias="hash_code", pattern=r"^[^/\\:]+$")
    prompt: str = ""
    flow_cycle_discrepancy: float | None = None
    folder: Path = Path()

    def pieces(self, clip: Clip, encoders: Encoders) -> dict[Part, Piece]:
        header, pieces = encoders.header, dict[Part, Piece]()
        for part, (folder, _) in _FOLDERS_AND_KEYS.items():
            if (path := self.folder / folder / f"{self.name}.safetensors").is_file():
                meaning = None if part == "text" else (vars(clip), header.codec)
                code = header.code_at(clip.width) if part == "flow" else None
                key = content_key(sampled_digest(path), meaning, code)
                pieces[part] = Piece(key, partial(_read, path, part, clip, header))
        if (poses := self.folder / "cam_param" / f"{self.name}.npz").is_file():
            pieces["camera"] = encoders.camera(digest_of(poses), lambda: read_camera(poses))
        return pieces


def authors_items(folder: Path) -> list[AuthorsItem]:
    lines = read_lines(folder / LISTINGS["authors"], AuthorsItem)
    return [line.model_copy(update={"folder": folder}) for line in lines]


def _read(path: Path, part: Part, clip: Clip, header: Header) -> Tensors:
    if (header.codec, header.fps) != ("wan2.2", _FPS):
        raise SetupError(
            f"The authors' latents are from Wan2.2's VAE at {_FPS:g} fps. Use a config that has both."
        )
    if part == "flow" and header.code_at(clip.width) != ColorCode("paper", PAPER_SCALE):
        raise SetupError(
            f"The authors' flow latents are in the paper's colour code, at a fixed {PAPER_SCALE} px. "
            "Use a paper/ config, or ingest the videos themselves."
        )
    key = _FOLDERS_AND_KEYS[part][1]
    try:
        tensor = load_file(path)[key]
    except (SafetensorError, KeyError):
        raise DynaVidError(f"{path} is damaged or holds no {key}. Copy it again.") from None
    channels, frames, *grid = clip.latent_shape
    shape = (
        (*tensor.shape[:1], header.transformer.text_width) if part == "text" else (frames, channels, *grid)
    )
    if tensor.shape != shape:
        raise DynaVidError(
            f"{path} is {list(tensor.shape)}, but {clip} needs {list(shape)}. Train at the dataset's size."
        )
    return {part: tensor if part == "text" else tensor.transpose(0, 1)}
