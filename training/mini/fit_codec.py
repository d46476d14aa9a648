"""Fitting mini's codec: its figure finder, its background's principal components, then its decoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from dynavid_core.atomic import atomic_path
from dynavid_core.clip import SPACE_STRIDE, TIME_STRIDE
from dynavid_core.mini.codec import BACKGROUND_CHANNELS, MiniCodec, shrunk, to_cells
from dynavid_core.progress import Progress, no_progress

# 0 would keep the components' own variances, and 1 would make them equal. In between, the
# transformer spends most on what shows most, yet still sees the faintest ones above its noise.
_WHITENING = 0.55
_MEDIAN_LATENT_STD = 1.0
_FINDER_BATCH, _DECODER_BATCH = 16, 6
_CROP_CELLS = 7
# Generated latents are never exact, and the decoder must not magnify their error.
_LATENT_NOISE = 0.35


@dataclass(frozen=True)
class Example:
    """pictures: uint8 [T, H, W, 3], of video or flow. figure: bool [T, H, W]."""

    pictures: torch.Tensor
    figure: torch.Tensor


def has_fast_bfloat16() -> bool:
    """Without these instructions a CPU emulates bfloat16, which is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


def fit_encoder(examples: Sequence[Example], steps: int, progress: Progress = no_progress) -> MiniCodec:
    torch.manual_seed(0)
    codec = MiniCodec().requires_grad_(False)
    clips = [shrunk(example.pictures / 255) for example in examples]
    pictures = torch.cat(clips)
    figures = torch.cat([shrunk(example.figure[..., None].float()) for example in examples])

    def loss() -> torch.Tensor:
        rows = torch.randint(len(pictures), (_FINDER_BATCH,))
        mirror = [3] if torch.rand(()) < 0.5 else []
        logits = codec.finder(pictures[rows].flip(mirror))
        return binary_cross_entropy_with_logits(logits.float(), figures[rows].flip(mirror))

    _train(codec.finder, loss, steps, 6e-3, progress)
    # Rounded now as it will be stored, so that latents made today match the shipped encoder.
    codec.finder.half().float()
    _fit_background(codec, torch.cat([to_cells(codec.split(clip[1:])[0]).flatten(0, 2) for clip in clips]))
    for parameter in codec.detail[-1].parameters():
        parameter.zero_()
    return codec


def _fit_background(codec: MiniCodec, cells: torch.Tensor) -> None:
    variances, components = (
        part[..., -BACKGROUND_CHANNELS:].flip(-1) for part in torch.linalg.eigh(cells.T.cov())
    )
    spread, mean = variances.sqrt(), cells.mean(0)
    gain = _MEDIAN_LATENT_STD * (spread / spread.median()) ** (1 - _WHITENING) / spread
    codec.project.weight.copy_((components * gain).T.half())
    codec.project.bias.copy_((-codec.project.weight @ mean).half())
    codec.unproject.weight.copy_(components / gain)
    codec.unproject.bias.copy_(mean)


def fit_decoder(
    codec: MiniCodec, examples: Sequence[Example], steps: int, progress: Progress = no_progress
) -> None:
    """Train the decoder's network in place. The encoder, and so every cached latent, stays as it is."""
    torch.manual_seed(0)
    latents = torch.cat([codec.encode(example.pictures / 255).permute(1, 2, 3, 0) for example in examples])
    truths = torch.cat(
        [_padded(torch.cat([e.pictures, e.figure[..., None].byte() * 255], 3)) for e in examples]
    ).unflatten(0, (-1, TIME_STRIDE))

    def loss() -> torch.Tensor:
        rows = torch.randint(len(latents), (_DECODER_BATCH,))
        top, left = (_crop_start(cells) for cells in latents.shape[1:3])
        latent = latents[rows, top : top + _CROP_CELLS, left : left + _CROP_CELLS]
        down, across = (slice(at * SPACE_STRIDE, (at + _CROP_CELLS) * SPACE_STRIDE) for at in (top, left))
        truth = truths[rows, :, down, across].flatten(0, 1).permute(0, 3, 1, 2) / 255
        noise = torch.randn_like(latent) * torch.rand(_DECODER_BATCH, 1, 1, 1) * _LATENT_NOISE
        pictures, logits = codec(latent + noise)
        outline = binary_cross_entropy_with_logits(logits.float(), truth[:, 3:])
        return smooth_l1_loss(pictures.float(), truth[:, :3], beta=0.03) + 0.1 * outline

    _train(torch.nn.ModuleList([codec.cells, codec.detail]), loss, steps, 3e-3, progress)


def _train(
    network: torch.nn.Module, loss: Callable[[], torch.Tensor], steps: int, rate: float, progress: Progress
) -> None:
    network.requires_grad_(True)
    optimizer = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98))
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1 - step / steps)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16()):
            value = loss()
        value.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
        optimizer.zero_grad()
        progress(step + 1, steps)
    network.requires_grad_(False)


def _padded(frames: torch.Tensor) -> torch.Tensor:
    """4n+1 frames to 4n+4: frame 0 fills a latent frame alone, as in Wan's VAE."""
    return torch.cat([*[frames[:1]] * (TIME_STRIDE - 1), frames])


def _crop_start(cells: int) -> int:
    """Most crops hold the figure, which stays near the middle."""
    room = cells - _CROP_CELLS
    return int((torch.randn(()) * room / 3 + room / 2).round().clamp(0, room))


def save_codec(codec: MiniCodec, path: Path) -> None:
    with atomic_path(path) as partial:
        save_file({key: tensor.half().contiguous() for key, tensor in codec.state_dict().items()}, partial)
