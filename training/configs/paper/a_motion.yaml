# The paper's run A: text to flow, pre-trained on real footage.
model:
  kind: motion
  base_model: Wan-AI/Wan2.2-TI2V-5B-Diffusers
  color_code: paper
  scale_follows_width: false
  shift: 5
output: runs/paper/a_motion
datasets:
  - {source: data/real, cache: cache/paper/real}

steps: 5000
batch_size: 16
gradient_checkpointing: true
keep_attention: true
optimizer:
  learning_rate: 1.0e-5
  weight_decay: 1.0e-4
  warmup_steps: 500
  # What the authors' DeepSpeed settings come to: the run ends a quarter of the way down its cosine.
  warmup: log
  schedule: cosine
  decay_share: 4
samples: {every: 500}
