"""Limits on untrusted input, set above real use and checked before anything is allocated."""

from .errors import DynaVidError

MAX_SIDE = 8192
MAX_FRAMES = 10_000
# 1,330 frames of 1280x704, which is 9.6 GB as flow.
MAX_CLIP_PIXELS = 1_200_000_000
MAX_POSES = 1_000_000
MAX_TRIANGLES = 10_000_000
MAX_NESTING = 256
MAX_TEXT_BYTES = 512 * 2**20


def check_limit(what: str, value: float, limit: int, remedy: str) -> None:
    if not value <= limit:
        raise DynaVidError(f"{what} is {value:,.0f}, above the limit of {limit:,}. {remedy}")
