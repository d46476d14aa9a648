# A branch learns on the 8-bit base that ships, not on the run's own weights.
extends: mini/motion_start
model:
  kind: camera_branch
  branch: {layers: [0, 1, 2], control_channels: 32, ray_cell: 2}
  shift: 10
output: runs/mini/camera_branch
base: runs/mini/model/motion.safetensors
datasets:
  - {cache: runs/mini/plain, weight: 7}
  - {cache: runs/mini/fast, weight: 3}
sizes: {256x192: 5, 128x96: 1}
steps: 2900
