"""CPU time per 1280x704 frame of the wide code, output allocation included, against `flow_to_image`."""

import time
import timeit

import numpy as np
import torch
from torchvision.utils import flow_to_image

from dynavid_core.flow.colors import ColorCode

FRAMES = 24


def measure():
    vectors = np.random.default_rng(0).normal(0, 15, (FRAMES, 704, 1280, 2)).astype(np.float32)
    planes = torch.from_numpy(vectors).permute(0, 3, 1, 2).contiguous()
    torch.set_num_threads(1)
    works = lambda: ColorCode().encode(vectors), lambda: [flow_to_image(frame) for frame in planes]
    ours, peer = (min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1)) for work in works)
    return ours / FRAMES, peer / FRAMES
