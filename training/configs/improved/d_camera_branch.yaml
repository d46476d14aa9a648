# Run D: C, fine-tuned on rendered camera moves and footage with poses, one to one.
extends: improved/c_camera_branch
output: runs/improved/d_camera_branch
branch_start: runs/improved/c_camera_branch
datasets:
  - {source: data/camera, cache: cache/improved/camera}
  - {source: data/posed, cache: cache/improved/posed}
