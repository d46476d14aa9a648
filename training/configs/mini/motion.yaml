# A short second round, so that a prompt with no camera gives a held shot and a clean figure.
extends: mini/motion_start
model: {shift: 8}
output: runs/mini/motion
base: runs/mini/motion_start
datasets:
  - {cache: runs/mini/held, weight: 9}
  - {cache: runs/mini/plain, weight: 1}
steps: 360
seed: 43
