# It too sees only slow shots: whatever is fast in mini's videos has come through the flow.
extends: mini/video
model:
  kind: flow_branch
  branch: {layers: [0, 1, 2, 3]}
  shift: 8
output: runs/mini/flow_branch_start
base: runs/mini/model/video.safetensors
steps: 3000
control_noise: 0.1
