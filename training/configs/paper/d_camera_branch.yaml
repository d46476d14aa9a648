# Run D: C, fine-tuned on rendered camera moves and footage with poses, one to one.
extends: paper/c_camera_branch
output: runs/paper/d_camera_branch
branch_start: runs/paper/c_camera_branch
datasets:
  - {source: data/camera, cache: cache/paper/camera}
  - {source: data/posed, cache: cache/paper/posed}
