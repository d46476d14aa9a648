# It too sees only slow shots: whatever is fast in mini's videos has come through the flow.
extends: mini/video
model:
  kind: flow_branch
  branch: {layers: [0, 1, 2, 3]}
  # High noise, where the branch must find the background's motion from the flow alone.
  shift: 12
  # Later steps only add noise to what the flow has already decided.
  steps: 4
output: runs/mini/flow_branch
base: runs/mini/model/video.safetensors
steps: 10000
first_frame_share: 0.2
control_noise: 0.1
optimizer: {learning_rate: 0.0024, decay_share: 0.8}
