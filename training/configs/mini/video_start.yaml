# Appearance comes from slow shots alone.
extends: mini/motion_start
model: {kind: video, half_size: false}
output: runs/mini/video_start
datasets:
  - {cache: runs/mini/slow}
sizes: {256x192: 1}
steps: 1800
first_frame_share: 0.15
