"""CPU time per 1280x704 pair, summed over all cores, against OpenCV's DIS (medium) on one thread."""

import time
import timeit
from itertools import pairwise

import cv2

from dynavid_core.flow.estimate import Dis, estimate_flow
from support.motion import sliding_frames

PAIRS = 12


def direct(frames, quality):
    solver = cv2.DISOpticalFlow_create(getattr(cv2, f"DISOPTICAL_FLOW_PRESET_{quality.upper()}"))
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    return [solver.calc(first, second, None) for first, second in pairwise(greys)]


def measure(quality="medium"):
    cv2.setNumThreads(1)
    frames = sliding_frames(PAIRS + 1, (5, -2), 1280, 704)
    works = lambda: estimate_flow(frames, estimator=Dis(quality)), lambda: direct(frames, quality)
    rounds = [[timeit.timeit(work, timer=time.process_time, number=1) for work in works] for _ in range(3)]
    cv2.setNumThreads(-1)
    ours, peer = map(min, zip(*rounds, strict=True))
    return ours / PAIRS, peer / PAIRS
