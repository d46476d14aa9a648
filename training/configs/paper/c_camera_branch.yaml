# Run C: a new camera branch on A, pre-trained on footage with poses.
extends: paper/a_motion
model:
  kind: camera_branch
  branch: {layers: [0, 3, 6, 9, 12, 15, 18, 21, 24, 27], control_channels: 384}
  shift: 15
  control_cutoff: 0.9
output: runs/paper/c_camera_branch
base: runs/paper/a_motion
branch_start: random
train_camera_encoder: false
normalise_poses: false
datasets:
  - {source: data/posed, cache: cache/paper/posed}
