# A second round on more cameras and figures, in which a start image learns to outweigh the prompt.
extends: mini/video_start
output: runs/mini/video
base: runs/mini/video_start
datasets:
  - {cache: runs/mini/slow}
  - {cache: runs/mini/roaming}
steps: 2400
first_frame_share: 0.25
first_frame_text_swap: 0.8
seed: 43
