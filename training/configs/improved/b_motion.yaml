# Run B: A, fine-tuned on rendered human motion and real footage, one to one.
extends: improved/a_motion
output: runs/improved/b_motion
base: runs/improved/a_motion
datasets:
  - {source: data/human, cache: cache/improved/human}
  - {source: data/real, cache: cache/improved/real}
