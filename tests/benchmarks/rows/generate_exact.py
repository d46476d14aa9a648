"""Both stages in `paper` mode against the same recipe on diffusers' VACE class, with the same output."""

from generation import race

from dynavid_core.model.schedule import SHORTCUTS


def measure():
    ours, peer, difference = race(SHORTCUTS["paper"], steps=10)
    assert difference <= 1e-4, f"the two videos differ by {difference}"
    return ours, peer
