"""The frozen models that fill a cache, and the keys of what they make."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from dynavid_core.camera.path import CameraPath
from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow
from dynavid_core.headless.base_model import load_codec, load_text_encoder
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.mini.codec import CODEC_FILE
from dynavid_core.mini.text import VOCABULARY
from dynavid_core.model.components import Codec, TextEncoder
from dynavid_core.model.signals import flow_pictures
from dynavid_core.model.spec import MINI_BASE_MODEL, Header

from ..data.store import Part, Tensors, camera_tensors, content_key

_SAMPLED_BYTES = 2**16


class SetupError(DynaVidError):
    """A fault that every clip would meet, so no clip is blamed for it."""


@contextmanager
def setting_up() -> Iterator[None]:
    try:
        yield
    except DynaVidError as error:
        raise SetupError(str(error)) from error


@dataclass(frozen=True)
class Piece:
    """One file of the cache. Its key is known before any of its work is done."""

    key: str
    make: Callable[[], Tensors]
    encodes_text: bool = False


class Item(Protocol):
    """One clip of a dataset."""

    @property
    def name(self) -> str: ...

    @property
    def prompt(self) -> str: ...

    def pieces(self, clip: Clip, encoders: "Encoders") -> dict[Part, Piece]: ...


class Encoders:
    """Each model loads when it is first needed. An `origin` is whatever determines the pixels."""

    def __init__(self, header: Header, device: torch.device) -> None:
        self.header, self.device = header, device

    def text(self, prompt: str | None) -> Piece:
        """None stands for the encoder's negative prompt."""

        def make() -> Tensors:
            encoder = self._text_encoder
            embedding = encoder.encode(encoder.negative_prompt if prompt is None else prompt)
            if embedding.shape[1] != (width := self.header.transformer.text_width):
                raise SetupError(
                    f"The text encoder of {self.header.base_model} is {embedding.shape[1]} wide, but the "
                    f"config has {width}. Correct model.transformer.text_width."
                )
            return {"text": embedding.bfloat16()}

        return Piece(content_key(self._text_id, prompt), make, encodes_text=True)

    def video(self, origin: object, clip: Clip, frames: Callable[[], np.ndarray]) -> Piece:
        key = content_key(self._codec_id, origin, vars(clip))
        return Piece(key, lambda: {"video": self._encode(torch.from_numpy(frames() / np.float32(255)))})

    def flow(self, origin: object, clip: Clip, flow: Callable[[], Flow]) -> Piece:
        key = content_key(self._codec_id, origin, vars(clip), self.header.latent_meaning(clip.width))
        return Piece(key, lambda: {"flow": self._encode(flow_pictures(flow(), self.header))})

    def camera(self, origin: object, camera: Callable[[], CameraPath]) -> Piece:
        return Piece(content_key(origin), lambda: camera_tensors(camera()))

    def release_text_encoder(self) -> None:
        """UMT5 is 11 GB, which the VAE needs."""
        if vars(self).pop("_text_encoder", None) and self.device.type != "cpu":
            torch.accelerator.empty_cache()

    @torch.no_grad()
    def _encode(self, pictures: torch.Tensor) -> torch.Tensor:
        return self._codec.encode(pictures).half()

    @cached_property
    def _codec(self) -> Codec:
        with setting_up():
            return load_codec(self.header.base_model, self.device)

    @cached_property
    def _text_encoder(self) -> TextEncoder:
        with setting_up():
            return load_text_encoder(self.header.base_model, self.device)

    @cached_property
    def _codec_id(self) -> str:
        return self._weights_id(CODEC_FILE if self.header.codec == "mini" else "vae/*")

    @cached_property
    def _text_id(self) -> str:
        return str(VOCABULARY) if self.header.codec == "mini" else self._weights_id("text_encoder/*")

    def _weights_id(self, pattern: str) -> str:
        """A folder goes by its content, so that it may be moved, and a hub model by its id."""
        name, codec = self.header.base_model, self.header.codec
        folder = WEIGHTS_FOLDER if name == MINI_BASE_MODEL else Path(name)
        if codec != "mini" and name != MINI_BASE_MODEL and not folder.is_dir():
            return name
        if not (files := sorted(path for path in folder.glob(pattern) if path.is_file())):
            raise SetupError(
                f"{name} has no {pattern.rstrip('/*')}, which codec {codec} needs. "
                "Correct model.base_model or model.codec."
            )
        return content_key(*map(sampled_digest, files))


def sampled_digest(path: Path) -> str:
    """Of a file's size and its two ends, which is enough to tell dense tensors apart."""
    with path.open("rb") as file:
        head, size = file.read(_SAMPLED_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _SAMPLED_BYTES))
        return content_key(size, head, file.read())
