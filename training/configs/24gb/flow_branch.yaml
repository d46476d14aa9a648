# One 24 GB card: a flow branch of 3 blocks on the stock model.
extends: 24gb/motion_lora
model:
  kind: flow_branch
  branch: {layers: [0, 10, 20]}
  control_cutoff: 0.6
output: runs/24gb/flow_branch
datasets:
  - {source: data/real, cache: cache/24gb/real}
first_frame_share: 0.25
control_noise: 0.15
optimizer: {learning_rate: 2.0e-5}
# The VAE does not fit beside this run.
samples: {every: 0}
