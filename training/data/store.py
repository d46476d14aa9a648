"""The latent cache on disk: `index.json`, and one safetensors file per latent, prompt and camera."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from dynavid_core.atomic import atomic_path
from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.model.spec import Header, Strict

from ..config import describe_faults

INDEX_FILE = "index.json"

Part = Literal["video", "flow", "text", "camera"]
Tensors = dict[str, torch.Tensor]


class Entry(Strict):
    """One clip at one size. `parts` gives each part's key, which is its file's name."""

    name: str
    prompt: str
    width: int
    height: int
    frames: int
    parts: dict[Part, str]


class Index(Strict):
    format: Literal[1] = 1
    header: Header
    """The settings that the latents were made with."""
    entries: list[Entry]
    negative: str | None = None
    """The key of the negative prompt's text, which sample videos use."""
    source_id: str | None = None
    """The state of the dataset that it was made from."""


def content_key(*ingredients: object) -> str:
    """A name for whatever these settings and tensors determine."""
    digest = hashlib.sha256()
    for ingredient in ingredients:
        if isinstance(ingredient, torch.Tensor):
            digest.update(ingredient.contiguous().flatten().view(torch.uint8).numpy().data)
        elif isinstance(ingredient, bytes):
            digest.update(ingredient)
        else:
            digest.update(json.dumps(ingredient, sort_keys=True, default=str).encode())
    return digest.hexdigest()[:24]


def camera_tensors(camera: CameraPath) -> Tensors:
    arrays = {name: getattr(camera, name) for name in ("world_from_camera", "intrinsics", "times")}
    arrays["subject_distance"] = np.array([camera.subject_distance or 0.0], np.float64)
    return {name: torch.tensor(array) for name, array in arrays.items()}


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, part: Part, key: str) -> Path:
        return self.folder / part / key[:2] / f"{key}.safetensors"

    def has(self, part: Part, key: str) -> bool:
        """False too for a file that has been cut short, so that caching again repairs it."""
        try:
            with safe_open(self.path(part, key), "pt"):
                return True
        except (SafetensorError, OSError):
            return False

    def write(self, part: Part, key: str, tensors: Tensors) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise DynaVidError(f"The {part} holds NaN or infinity. Check its source and its encoder.")
        with atomic_path(self.path(part, key)) as partial:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, partial)

    def read(self, part: Part, key: str) -> Tensors:
        try:
            return load_file(self.path(part, key))
        except (SafetensorError, OSError) as error:
            raise DynaVidError(f"{self.path(part, key)} did not load ({error}).") from None

    def read_camera(self, key: str) -> CameraPath:
        arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in self.read("camera", key).items()}
        arrays["subject_distance"] = arrays["subject_distance"].item() or None
        return CameraPath(**arrays)

    def write_index(
        self,
        header: Header,
        entries: Iterable[Entry],
        negative: str | None = None,
        source_id: str | None = None,
    ) -> None:
        index = Index(header=header, entries=list(entries), negative=negative, source_id=source_id)
        with atomic_path(self.folder / INDEX_FILE) as partial:
            partial.write_text(index.model_dump_json(), encoding="utf-8")

    def read_index(self) -> Index:
        path = self.folder / INDEX_FILE
        if not path.is_file():
            raise DynaVidError(
                f"{self.folder} is not a finished cache. Run `dynavid-train cache` to make it."
            )
        try:
            return Index.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise DynaVidError(
                f"{path} is damaged ({describe_faults(error)}). Run `dynavid-train cache` again."
            ) from None


class CacheWriter:
    """Makes a cache from latents that the caller has encoded with `header`'s settings.

    with CacheWriter(folder, header) as cache:
        cache.add("clip 1", clip, text=embedding, video=video_latent, flow=flow_latent, camera=path)
    """

    def __init__(self, folder: Path, header: Header) -> None:
        self._store, self._header = Store(folder), header
        self._entries: list[Entry] = []

    def add(
        self,
        name: str,
        clip: Clip,
        *,
        text: torch.Tensor,
        video: torch.Tensor | None = None,
        flow: torch.Tensor | None = None,
        camera: CameraPath | None = None,
        prompt: str = "",
    ) -> Entry:
        """Latents are normalised, [48, t, h, w], in any float type. `text` is [tokens, width], unpadded."""
        contents: dict[Part, Tensors] = {"text": {"text": text}}
        latents: dict[Part, torch.Tensor | None] = {"video": video, "flow": flow}
        for part, latent in latents.items():
            if latent is None:
                continue
            if latent.shape != clip.latent_shape:
                raise DynaVidError(
                    f"The {part} latent of {name} is {list(latent.shape)}, but {clip} needs "
                    f"{list(clip.latent_shape)}. Give it channels first."
                )
            contents[part] = {part: latent}
        if camera is not None:
            contents["camera"] = camera_tensors(camera)
        keys = {part: content_key(*tensors.values()) for part, tensors in contents.items()}
        for part, key in keys.items():
            if not self._store.has(part, key):
                self._store.write(part, key, contents[part])
        entry = Entry(
            name=name, prompt=prompt, width=clip.width, height=clip.height, frames=clip.frames, parts=keys
        )
        self._entries.append(entry)
        return entry

    def __enter__(self) -> "CacheWriter":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self._store.write_index(self._header, self._entries)
