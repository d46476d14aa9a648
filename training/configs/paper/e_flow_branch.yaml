# Run E: flow to video, as a new branch on the stock model. Real footage only.
extends: paper/a_motion
model:
  kind: flow_branch
  branch: {layers: [0, 3, 6, 9, 12, 15, 18, 21, 24, 27]}
  control_cutoff: 0.6
output: runs/paper/e_flow_branch
branch_start: random
