# The whole path in a minute on any machine: mini's flow branch, tuned on footage that was ingested
# with --size 256x192 --frames 17 --fps 12.
extends: mini/flow_branch
output: out/trial/run
base: mini
branch_start: mini
datasets:
  - {source: out/trial/data, cache: out/trial/cache}
steps: 40
batch_size: 2
micro_batch: 2
# Most CPUs are slower in bfloat16.
precision: float32
# Gentle, because real footage is far from mini's world: ten times this rate wipes out its figure.
optimizer: {name: adamw, learning_rate: 4.0e-5, warmup_steps: 5}
log_every: 10
samples: {every: 40, count: 2, steps: 4}
