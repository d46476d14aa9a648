# Mini's motion model, and the settings that its other runs share. `dynavid-train mini` makes the
# caches and runs them all.
model:
  kind: motion
  base_model: mini
  codec: mini
  transformer:
    width: 256
    heads: 4
    ffn_width: 512
    layers: 4
    text_width: 16
    text_tokens: 4
    frequency_width: 64
    position_code: true
  width: 256
  height: 192
  frames: 17
  fps: 12
  half_size: true
  flow_scale: 16
  subject_distance: 4
  shift: 3
  steps: 10
  cfg: 1.5
output: runs/mini/motion_start
base: scratch
datasets:
  - {cache: runs/mini/held, weight: 3}
  - {cache: runs/mini/plain, weight: 5}
  - {cache: runs/mini/fast, weight: 2}
sizes: {256x192: 3, 128x96: 1}
steps: 1200
batch_size: 10
micro_batch: 10
text_dropout: 0.05
optimizer:
  name: muon
  learning_rate: 0.003
  betas: [0.9, 0.98]
  weight_decay: 0.05
  warmup_steps: 60
  schedule: linear
  decay_share: 0.7
log_every: 50
tensorboard: false
