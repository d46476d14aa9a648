# A second round at higher noise, where the branch must find the background's motion from the flow alone.
extends: mini/flow_branch_start
model: {shift: 12}
output: runs/mini/flow_branch
branch_start: runs/mini/flow_branch_start
steps: 2200
seed: 43
