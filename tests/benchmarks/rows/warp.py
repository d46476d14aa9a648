"""CPU time per 1280x704 frame to push a still along an orbit's flow, with occlusion and hole filling."""

import time
from collections import deque

import cv2

from dynavid_core.camera.moves import parse_move
from dynavid_core.clip import Clip
from dynavid_core.guides.warp import warped_frames
from dynavid_core.scene.source import scene_flow
from support.motion import texture

CLIP = Clip(1280, 704, 25)


def measure():
    cv2.setNumThreads(1)
    flow = scene_flow("run", parse_move("orbit:20"), CLIP.width, CLIP.height, CLIP.frames)
    still, seconds = texture(CLIP.width, CLIP.height), []
    for _ in range(3):
        start = time.process_time()
        deque(warped_frames(still, flow), maxlen=0)
        seconds.append(time.process_time() - start)
    cv2.setNumThreads(-1)
    return min(seconds) / (CLIP.frames - 1), None
