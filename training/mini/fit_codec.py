"""Fitting mini's codec: principal components for the encoder, then a short run for the decoder."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import save_file

from dynavid_core.atomic import atomic_path
from dynavid_core.clip import LATENT_CHANNELS
from dynavid_core.mini.codec import MiniCodec, from_cells, to_cells
from dynavid_core.progress import Progress, no_progress

# 0 would keep the components' own variances, and 1 would make them equal. In between, the
# transformer spends most on what shows most, yet still sees the faintest ones above its noise.
_WHITENING = 0.55
_MEDIAN_LATENT_STD = 1.2
_CELLS_PER_CLIP = 160
# The figure fills a tenth of the picture, but it is what people look at.
_FIGURE_WEIGHT = 8.0

_CROP_CELLS = 7
_BATCH = 8
_LEARNING_RATE = 3e-3
# Generated latents are never exact, and the decoder must not magnify their error.
_LATENT_NOISE = 0.2


def has_fast_bfloat16() -> bool:
    """Without these instructions a CPU emulates bfloat16, which is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


def fit_encoder(clips: Sequence[torch.Tensor], figures: Sequence[torch.Tensor]) -> MiniCodec:
    """A codec whose linear halves suit these uint8 clips [T, H, W, 3], with figure masks [T, H, W]."""
    torch.manual_seed(0)
    drawn = []
    for clip, figure in zip(clips, figures, strict=True):
        on_figure = to_cells(figure[..., None].expand_as(clip)).any(-1).flatten()
        chosen = torch.multinomial(1 + _FIGURE_WEIGHT * on_figure, _CELLS_PER_CLIP)
        drawn.append(to_cells(clip).flatten(0, 2)[chosen])
    cells = torch.cat(drawn).float().div_(255)
    mean = cells.mean(0)
    _, singular, components = torch.pca_lowrank(
        cells.sub_(mean), q=2 * LATENT_CHANNELS, center=False, niter=3
    )
    components, spread = components[:, :LATENT_CHANNELS], singular[:LATENT_CHANNELS] / len(cells) ** 0.5
    gain = _MEDIAN_LATENT_STD * (spread / spread.median()) ** (1 - _WHITENING) / spread

    codec = MiniCodec()
    # Rounded now as it will be stored, so that latents made today match the shipped encoder.
    codec.project.weight.data = (components * gain).T.contiguous().half().float()
    codec.project.bias.data = (-codec.project.weight.data @ mean).half().float()
    codec.unproject.weight.data = (components / gain).contiguous()
    codec.unproject.bias.data = mean
    for parameter in codec.detail[-1].parameters():
        parameter.data.zero_()
    return codec.requires_grad_(False)


def fit_decoder(
    codec: MiniCodec, clips: Sequence[torch.Tensor], steps: int, progress: Progress = no_progress
) -> None:
    """Train the decoder's network in place. The encoder, and so every cached latent, stays as it is."""
    torch.manual_seed(0)
    cells = torch.cat([to_cells(clip) for clip in clips])
    latents = torch.cat([codec.project(chunk / 255) for chunk in cells.split(8)])
    network = torch.nn.ModuleList([codec.cells, codec.detail]).requires_grad_(True)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for step in range(steps):
        # Most crops hold the figure, which stays near the middle.
        top, left = (_crop_start(side) for side in cells.shape[1:3])
        crop = (
            torch.randint(len(cells), (_BATCH,)),
            slice(top, top + _CROP_CELLS),
            slice(left, left + _CROP_CELLS),
        )
        noise = torch.randn_like(latents[crop]) * torch.rand(_BATCH, 1, 1, 1) * _LATENT_NOISE
        with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16()):
            decoded = codec(latents[crop] + noise)
        torch.nn.functional.smooth_l1_loss(
            decoded.float(), from_cells(cells[crop]) / 255, beta=0.05
        ).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        progress(step + 1, steps)
    network.requires_grad_(False)


def _crop_start(cells: int) -> int:
    room = cells - _CROP_CELLS
    return int((torch.randn(()) * room / 3 + room / 2).round().clamp(0, room))


def save_codec(codec: MiniCodec, path: Path) -> None:
    with atomic_path(path) as partial:
        save_file({key: tensor.half().contiguous() for key, tensor in codec.state_dict().items()}, partial)
