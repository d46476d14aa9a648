"""A glTF's node tree, and the animation clips that move it."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from ..camera.path import rigid
from ..errors import DynaVidError
from ..limits import MAX_NESTING, check_limit
from .gltf_document import Document
from .gltf_schema import Sampler
from .skeleton import blend_rotations

DRIVEN = re.compile(r"/(nodes)/(\d+)/(translation|rotation|scale|weights)|/(cameras)/(\d+)/perspective/yfov")
WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "yfov": 1}
MAX_NODES = 200_000


@dataclass(frozen=True, eq=False)
class Track:
    """values: [keys, 1, width], or [keys, 3, width] with the tangents in and out on either side."""

    times: np.ndarray
    values: np.ndarray
    interpolation: str
    is_rotation: bool

    def at(self, times: np.ndarray) -> np.ndarray:
        # Keys are float32, so the key of frame k can lie a hair after k / fps.
        before = np.searchsorted(self.times, times * (1 + 2e-7), side="right") - 1
        before, after = np.maximum(before, 0), np.minimum(before + 1, len(self.times) - 1)
        span = (self.times[after] - self.times[before])[:, None]
        u = np.clip((times - self.times[before])[:, None] / np.where(span > 0, span, np.inf), 0, 1)
        a, b = self.values[before], self.values[after]
        if self.interpolation == "STEP":
            return a[:, 0]
        if self.interpolation == "CUBICSPLINE":
            slopes = span * u * (1 - u) * ((1 - u) * a[:, 2] - u * b[:, 0])
            return a[:, 1] + u * u * (3 - 2 * u) * (b[:, 1] - a[:, 1]) + slopes
        if self.is_rotation:
            return blend_rotations(_rotations(a[:, 0]), _rotations(b[:, 0]), u).as_quat()
        return a[:, 0] + u * (b[:, 0] - a[:, 0])


class Rig:
    """The nodes of the file's scene, parents first, under one animation clip.

    Exporters write each object's motion as a clip of its own, so every other clip that moves only
    other objects plays along.
    """

    def __init__(self, document: Document, animation: str | int = "") -> None:
        self.root, self.name = document.root, document.path.name
        check_limit(f"The node count of {self.name}", len(self.root.nodes), MAX_NODES, "Join its objects.")
        self.parents, self.shown = self._tree()
        self.tracks: dict[str, Track] = {}
        for clip in self._clips(animation):
            for channel in self.root.animations[clip].channels:
                if DRIVEN.fullmatch(channel.pointer):
                    sampler = self.root.animations[clip].samplers[channel.sampler]
                    self.tracks[channel.pointer] = _track(
                        document, sampler, channel.pointer.rpartition("/")[2]
                    )
        self.start = min((float(track.times[0]) for track in self.tracks.values()), default=0.0)
        self.end = max((float(track.times[-1]) for track in self.tracks.values()), default=0.0)
        # Baked exports key every channel of every node, whether it changes or not.
        self.changing = {pointer for pointer, track in self.tracks.items() if _changes(track)}
        self.moving: set[int] = set()
        for node, parent in self.parents.items():
            pointers = {f"/nodes/{node}/{path}" for path in ("translation", "rotation", "scale")}
            if parent in self.moving or pointers & self.changing:
                self.moving.add(node)
        self._world = lru_cache(maxsize=1024)(self._compute_world)

    def value(self, pointer: str, default: object, times: np.ndarray) -> np.ndarray:
        """[N, width]: the track at this JSON pointer, or the default where there is none."""
        if pointer in self.changing:
            return self.tracks[pointer].at(times)
        held = self.tracks[pointer].at(np.zeros(1)) if pointer in self.tracks else np.array(default, float)
        return np.tile(held, (len(times), 1))

    def world(self, node: int, times: np.ndarray) -> np.ndarray:
        """[N, 4, 4]."""
        needed = times if node in self.moving else np.zeros(1)
        return np.broadcast_to(self._world(node, needed.astype(np.float64).tobytes()), (len(times), 4, 4))

    def _compute_world(self, index: int, time_bytes: bytes) -> np.ndarray:
        node, times = self.root.nodes[index], np.frombuffer(time_bytes)
        paths = {
            f"/nodes/{index}/{path}": getattr(node, path) for path in ("translation", "rotation", "scale")
        }
        if node.matrix and not paths.keys() & self.tracks.keys():
            local = np.reshape(node.matrix, (1, 4, 4)).swapaxes(1, 2)
        else:
            translation, rotation, scale = (self.value(*item, times) for item in paths.items())
            local = rigid(_rotations(rotation).as_matrix() * scale[:, None], translation)
        return local if self.parents[index] < 0 else self.world(self.parents[index], times) @ local

    def _tree(self) -> tuple[dict[int, int], list[int]]:
        """Every node's parent, and the nodes that the scene shows."""
        nodes = self.root.nodes
        children = [child for node in nodes for child in node.children]
        if len(set(children)) < len(children):
            raise ValueError("a node has two parents")
        level = sorted(set(range(len(nodes))) - set(children))
        parents = dict.fromkeys(level, -1)
        shown = set(self.root.scenes[self.root.scene].nodes if self.root.scenes else level)
        depth = 0
        while level:
            check_limit(
                f"The nesting of {self.name}", depth := depth + 1, MAX_NESTING, "Flatten its hierarchy."
            )
            below = {child: node for node in level for child in nodes[node].children}
            shown |= {child for child, node in below.items() if node in shown}
            parents |= below
            level = list(below)
        if len(parents) < len(nodes) or not shown <= parents.keys():
            raise ValueError("its nodes do not form a tree")
        if any(joint not in parents for skin in self.root.skins for joint in skin.joints):
            raise ValueError("a skin names a joint that is not there")
        return parents, sorted(shown)

    def _clips(self, wanted: str | int) -> list[int]:
        names = [clip.name or "" for clip in self.root.animations]
        order = list(range(len(names)))
        if isinstance(wanted, str) and wanted.strip():
            wanted = choose(wanted, names, f"{self.name} has no animation")
        if isinstance(wanted, int):
            order.insert(0, order.pop(wanted))
        # A character's joints are one object, whichever of them a clip happens to key.
        owners = {str(joint): str(min(skin.joints)) for skin in self.root.skins for joint in skin.joints}
        clips: list[int] = []
        taken: set[tuple[str, str, bool]] = set()
        for clip in order:
            matches = [DRIVEN.fullmatch(channel.pointer) for channel in self.root.animations[clip].channels]
            objects = {
                (m[4] or m[1], m[5] or owners.get(m[2], m[2]), m[3] == "weights") for m in matches if m
            }
            if not objects & taken:
                clips.append(clip)
                taken |= objects
        return clips


def choose(wanted: str, names: list[str], missing: str) -> int:
    """The position of a name, or of a number counted from 1."""
    folded, wanted = [name.strip().casefold() for name in names], wanted.strip()
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for choices, key in ((names, wanted), (folded, wanted.casefold()), (numbers, wanted)):
        if key in choices:
            return choices.index(key)
    listed = ", ".join(f"{number} {name}".strip() for number, name in zip(numbers[:30], names, strict=False))
    raise DynaVidError(
        f"{missing} {wanted!r}. " + (f"Choose from: {listed}." if names else "Leave it empty.")
    )


def _track(document: Document, sampler: Sampler, path: str) -> Track:
    times = document.array(sampler.input, 1)[:, 0].astype(np.float64)
    if not len(times) or (np.diff(times) < 0).any():
        raise ValueError("an animation's times do not increase")
    per_key = 3 if sampler.interpolation == "CUBICSPLINE" else 1
    values = document.array(sampler.output).reshape(len(times), per_key, WIDTHS.get(path, -1))
    return Track(times, values.astype(np.float64), sampler.interpolation, path == "rotation")


def _changes(track: Track) -> bool:
    if track.interpolation == "CUBICSPLINE":
        return bool(track.values[:, ::2].any() or (track.values[:, 1] != track.values[0, 1]).any())
    return bool((track.values != track.values[0]).any())


def _rotations(quaternions: np.ndarray) -> Rotation:
    if not (np.linalg.norm(quaternions, axis=1) > 1e-12).all():
        raise DynaVidError("The file holds a rotation quaternion of length zero. Export it again.")
    return Rotation.from_quat(quaternions)
