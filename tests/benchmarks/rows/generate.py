"""Both stages in `fast` mode against the paper's recipe on diffusers' VACE class: see generation.py."""

from generation import race

from dynavid_core.model.schedule import SHORTCUTS


def measure():
    return race(SHORTCUTS["fast"], steps=20)[:2]
