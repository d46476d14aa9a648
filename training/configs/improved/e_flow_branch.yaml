# Run E with a branch copied from its base, start images, and noise on the flow.
extends: improved/a_motion
model:
  kind: flow_branch
  branch: {layers: [0, 3, 6, 9, 12, 15, 18, 21, 24, 27]}
  control_cutoff: 0.6
  half_size: false
output: runs/improved/e_flow_branch
sizes: {1280x704: 1}
first_frame_share: 0.25
control_noise: 0.15
