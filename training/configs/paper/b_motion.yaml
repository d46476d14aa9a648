# Run B: A, fine-tuned on rendered human motion and real footage, one to one.
extends: paper/a_motion
output: runs/paper/b_motion
base: runs/paper/a_motion
datasets:
  - {source: data/human, cache: cache/paper/human}
  - {source: data/real, cache: cache/paper/real}
