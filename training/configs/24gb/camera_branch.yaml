# One 24 GB card: a camera branch of 3 blocks on the motion LoRA.
extends: 24gb/motion_lora
model:
  kind: camera_branch
  branch: {layers: [0, 10, 20], control_channels: 384}
  shift: 15
  control_cutoff: 0.9
output: runs/24gb/camera_branch
base: runs/24gb/motion_lora
datasets:
  - {source: data/camera, cache: cache/24gb/camera}
  - {source: data/posed, cache: cache/24gb/posed}
optimizer: {learning_rate: 2.0e-5}
# The VAE does not fit beside this run.
samples: {every: 0}
