# One 24 GB card: text to flow as a LoRA, on footage ingested with --size 832x480 --frames 49.
model:
  kind: motion_lora
  base_model: Wan-AI/Wan2.2-TI2V-5B-Diffusers
  width: 832
  height: 480
  frames: 49
  # The paper's 29.5 px at this width.
  flow_scale: 19.175
output: runs/24gb/motion_lora
datasets:
  - {source: data/human, cache: cache/24gb/human}
  - {source: data/real, cache: cache/24gb/real}

steps: 5000
batch_size: 4
text_dropout: 0.1
gradient_checkpointing: true
optimizer: {learning_rate: 1.0e-4, warmup_steps: 200, schedule: cosine}
samples: {every: 500}
