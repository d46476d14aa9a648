"""CPU time per 1280x704 frame of VACE's colouring, against `flow_to_image` frame by frame."""

import time
import timeit

import numpy as np
import torch
from torchvision.utils import flow_to_image

from dynavid_core.guides.vace_colors import vace_picture

FRAMES = 12


def measure():
    fields = np.random.default_rng(0).normal(0, 15, (FRAMES, 704, 1280, 2)).astype(np.float32)
    planes = torch.from_numpy(fields).permute(0, 3, 1, 2).contiguous()
    torch.set_num_threads(1)
    works = lambda: list(map(vace_picture, fields)), lambda: list(map(flow_to_image, planes))
    ours, peer = (min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1)) for work in works)
    return ours / FRAMES, peer / FRAMES
