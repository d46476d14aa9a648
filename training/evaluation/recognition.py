"""Whether a video shows the prompted colour and action, by a classifier that has seen only true renders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, islice, product
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from dynavid_core.headless.pipeline import Pipeline, Request
from dynavid_core.mini.text import VOCABULARY
from dynavid_core.pictures import scale, to_uint8, write_image
from dynavid_core.progress import Progress, no_progress
from dynavid_core.scene.render import render

from ..mini.scenes import CLIP, Shot, plain_shot, random_shot
from .finding import Cell, Finding
from .held_out import FIRST_SEED
from .intervals import share_interval

TOPICS = ("colour", "action")
TRAINING_SHOTS, STEPS = 480, 400
ACCURACY_COLUMNS = {"Videos": "", "Clips": ","} | dict.fromkeys(("Colour", "Action", "Both"), ".0%")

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
    seed: int = 0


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


def standard_recogniser(share: float = 1.0) -> Recogniser:
    return train_recogniser(
        true_renders(0, max(round(TRAINING_SHOTS * share), 2)), max(round(STEPS * share), 8)
    )


def _varied(clips: torch.Tensor) -> torch.Tensor:
    """Shifted, softened and exposed at random, so that a few hundred clips cannot be learnt by heart."""
    shifted = clips.roll(torch.randint(-5, 6, (2,)).tolist(), (2, 3)) / 255
    softness, gain = torch.rand(2, len(clips), 1, 1, 1, 1)
    return shifted.lerp(shifted.roll((1, 1), (2, 3)), softness / 2).mul_(0.85 + 0.3 * gain)


def generations(
    make: Callable[[Request], np.ndarray], clips: int, progress: Progress = no_progress
) -> list[Example]:
    """The videos of seeds 0, 1, 2 and on, which go through every colour, action and setting in turn."""
    pairs, settings, examples = [*product(*_CHOICES)], list(VOCABULARY["setting"]), []
    for seed in range(clips):
        colour, action = words = pairs[seed % len(pairs)]
        frames = make(Request(f"a {colour} figure, {action}, {settings[seed % len(settings)]}", seed))
        examples.append(Example(_shrunk(frames, _SHEET_SIZE), words, seed))
        progress(seed + 1, clips)
    return examples


def accuracy(name: str, examples: Sequence[Example], recogniser: Recogniser) -> list[Cell]:
    """A row under ACCURACY_COLUMNS."""
    right = np.array(recogniser.recognise(examples)) == np.array([example.words for example in examples])
    return [name, len(examples), *map(share_interval, [*right.T, right.all(axis=1)])]


def recognition_finding(
    pipeline: Pipeline, clips: int, sheet: Path, recogniser: Recogniser, progress: Progress = no_progress
) -> Finding:
    """The accuracy on held-out true renders and on generations, which are all drawn on `sheet`."""

    def both_stages(request: Request) -> np.ndarray:
        camera = plain_shot(FIRST_SEED + request.seed).camera
        return pipeline.generate_video(request, pipeline.generate_motion(request, camera))

    generated = generations(both_stages, clips, progress)
    draw_sheet(generated, recogniser.recognise(generated), sheet)
    rows = [
        accuracy("True renders, held out", true_renders(FIRST_SEED, 2 * clips), recogniser),
        accuracy("Generated", generated, recogniser),
    ]
    method = (
        f"Seeds 0 to {clips - 1}, none left out, each under a held-out orbit, pan or dolly, "
        f"or a still camera. Chance gets both right once in {len([*product(*_CHOICES)])}."
    )
    return Finding("recognition", method, ACCURACY_COLUMNS, rows)


def draw_sheet(examples: Sequence[Example], recognised: Sequence[Words], path: Path) -> None:
    """A strip of frames for each seed, under its prompt. A miss is red, and says what was seen instead."""
    cells = []
    for example, seen in zip(examples, recognised, strict=True):
        strip = np.hstack([*example.frames[list(_SHEET_FRAMES)]])
        cell = np.pad(strip, ((_CAPTION_HEIGHT, 2), (3, 3), (0, 0)), constant_values=24)
        missed = seen != example.words
        text = f"{example.seed}: {' '.join(example.words)}" + missed * f", seen as {' '.join(seen)}"
        colour = (255, 110, 100) if missed else (225, 225, 225)
        cells.append(cv2.putText(cell, text, (4, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA))
    cells += [np.full_like(cells[0], 24)] * (-len(cells) % _SHEET_COLUMNS)
    write_image(
        path,
        np.vstack([np.hstack(cells[n : n + _SHEET_COLUMNS]) for n in range(0, len(cells), _SHEET_COLUMNS)]),
    )
