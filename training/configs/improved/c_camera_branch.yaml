# Run C with a branch copied from its base, a camera encoder that learns, and poses in one unit.
# It builds on B, so that one motion model serves with a camera and without.
extends: improved/a_motion
model:
  kind: camera_branch
  branch: {layers: [0, 3, 6, 9, 12, 15, 18, 21, 24, 27], control_channels: 384}
  shift: 15
  control_cutoff: 0.9
output: runs/improved/c_camera_branch
base: runs/improved/b_motion
datasets:
  - {source: data/posed, cache: cache/improved/posed}
