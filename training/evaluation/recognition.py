"""Whether a video shows the prompted colour and action, by a classifier that has seen only true renders."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice, product
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.mini.text import VOCABULARY
from dynavid_core.progress import Progress, no_progress
from dynavid_core.scene.render import render
from dynavid_core.video import scale, to_uint8, write_image

from ..mini.scenes import CLIP, Shot, random_shot
from .finding import Cell, Finding
from .held_out import FIRST_SEED, held_out_shots
from .intervals import share_interval

TOPICS = ("colour", "action")
TRAINING_SHOTS, STEPS = 480, 400

_CHOICES = [list(VOCABULARY[topic]) for topic in TOPICS]
_SEEN_SIZE, _SEEN_FRAMES = (64, 48), slice(None, None, 2)
_BATCH, _LEARNING_RATE = 32, 4e-3
_SHEET_COLUMNS, _SHEET_FRAMES, _SHEET_SIZE, _CAPTION_HEIGHT = 4, (2, 6, 10, 14), (96, 72), 18

Words = tuple[str, ...]
"""One choice for each of TOPICS."""


@dataclass(frozen=True)
class Example:
    """frames: uint8 [T, h, w, 3]."""

    frames: np.ndarray
    words: Words


class Recogniser(nn.Sequential):
    """Every other frame, stacked as channels, through four convolutions."""

    def __init__(self) -> None:
        widths = (3 * len(CLIP.times[_SEEN_FRAMES]), 32, 48, 64, 96)
        layers = [
            nn.Sequential(nn.Conv2d(wide, wider, 3, stride, 1), nn.BatchNorm2d(wider), nn.ReLU())
            for wide, wider, stride in zip(widths, widths[1:], (2, 2, 2, 1), strict=False)
        ]
        super().__init__(
            *layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(widths[-1], sum(map(len, _CHOICES)))
        )

    def logits(self, clips: torch.Tensor) -> Sequence[torch.Tensor]:
        """For each topic, from [N, t, h, w, 3] in 0..1."""
        return self(clips.permute(0, 1, 4, 2, 3).flatten(1, 2) * 2 - 1).split([*map(len, _CHOICES)], dim=1)

    @torch.no_grad()
    def recognise(self, examples: Sequence[Example]) -> list[Words]:
        picks = self.eval().logits(_seen(examples) / 255)
        named = (
            [choices[n] for n in logits.argmax(1)] for choices, logits in zip(_CHOICES, picks, strict=True)
        )
        return list(zip(*named, strict=True))


def _seen(examples: Sequence[Example]) -> torch.Tensor:
    return torch.from_numpy(
        np.array([_shrunk(example.frames[_SEEN_FRAMES], _SEEN_SIZE) for example in examples])
    )


def _shrunk(frames: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.stack([scale(to_uint8(frame), *size) for frame in frames])


def true_renders(first_seed: int, clips: int) -> list[Example]:
    """The first shots from this seed on whose captions name both topics."""
    shots = (shot for shot in map(random_shot, count(first_seed)) if set(TOPICS) <= set(shot.words))
    return [
        Example(_film(shot), tuple(shot.words[topic] for topic in TOPICS)) for shot in islice(shots, clips)
    ]


def _film(shot: Shot) -> np.ndarray:
    return _shrunk(render(shot.scene, shot.camera, CLIP, ("preview",))["preview"], _SHEET_SIZE)


def train_recogniser(
    examples: Sequence[Example], steps: int = STEPS, progress: Progress = no_progress
) -> Recogniser:
    clips = _seen(examples)
    labels = torch.tensor([[*map(list.index, _CHOICES, example.words)] for example in examples])
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.manual_seed(0)
        model = Recogniser()
        optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, total_steps=steps)
        for step in range(steps):
            batch = torch.randint(len(clips), (_BATCH,))
            logits = model.logits(_varied(clips[batch]))
            torch.stack([*map(nn.functional.cross_entropy, logits, labels[batch].T)]).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            progress(step + 1, steps)
    return model


def _varied(clips: torch.Tensor) -> torch.Tensor:
    """Shifted, softened and exposed at random, so that a few hundred clips cannot be learnt by heart."""
    shifted = clips.roll(torch.randint(-5, 6, (2,)).tolist(), (2, 3)) / 255
    softness, gain = torch.rand(2, len(clips), 1, 1, 1, 1)
    return shifted.lerp(shifted.roll((1, 1), (2, 3)), softness / 2).mul_(0.85 + 0.3 * gain)


def generations(pipeline: Pipeline, clips: int, progress: Progress = no_progress) -> list[Example]:
    """Both stages at seeds 0, 1, 2 and on, through every prompt in turn, under held-out cameras."""
    pairs, settings, examples = [*product(*_CHOICES)], list(VOCABULARY["setting"]), []
    for seed, shot in enumerate(held_out_shots(clips)):
        colour, action = words = pairs[seed % len(pairs)]
        request = Request(f"a {colour} figure, {action}, {settings[seed % len(settings)]}", seed)
        frames = pipeline.generate_video(request, pipeline.generate_motion(request, shot.camera))
        examples.append(Example(_shrunk(frames, _SHEET_SIZE), words))
        progress(seed + 1, clips)
    return examples


def recognition_finding(
    pipeline: Pipeline, clips: int, sheet: Path, recogniser: Recogniser, progress: Progress = no_progress
) -> Finding:
    """The accuracy on held-out true renders and on generations, which are all drawn on `sheet`."""
    generated = generations(pipeline, clips, progress)
    draw_sheet(generated, recogniser.recognise(generated), sheet)
    rows: list[list[Cell]] = []
    for name, examples in (
        ("True renders, held out", true_renders(FIRST_SEED, 2 * clips)),
        ("Generated", generated),
    ):
        right = np.array(recogniser.recognise(examples)) == np.array([example.words for example in examples])
        rows.append([name, len(examples), *map(share_interval, [*right.T, right.all(axis=1)])])
    columns = {"Videos": "", "Clips": ","} | dict.fromkeys(("Colour", "Action", "Both"), ".0%")
    method = (
        f"Seeds 0 to {clips - 1}, none left out. Chance gets both right once in {len([*product(*_CHOICES)])}."
    )
    return Finding("recognition", method, columns, rows)


def draw_sheet(examples: Sequence[Example], recognised: Sequence[Words], path: Path) -> None:
    """A strip of frames for each seed, under its prompt. A miss is red, and says what was seen instead."""
    cells = []
    for seed, (example, seen) in enumerate(zip(examples, recognised, strict=True)):
        strip = np.hstack([*example.frames[list(_SHEET_FRAMES)]])
        cell = np.pad(strip, ((_CAPTION_HEIGHT, 2), (3, 3), (0, 0)), constant_values=24)
        missed = seen != example.words
        text = f"{seed}: {' '.join(example.words)}" + missed * f", seen as {' '.join(seen)}"
        colour = (255, 110, 100) if missed else (225, 225, 225)
        cells.append(cv2.putText(cell, text, (4, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA))
    cells += [np.full_like(cells[0], 24)] * (-len(cells) % _SHEET_COLUMNS)
    write_image(
        path,
        np.vstack([np.hstack(cells[n : n + _SHEET_COLUMNS]) for n in range(0, len(cells), _SHEET_COLUMNS)]),
    )
