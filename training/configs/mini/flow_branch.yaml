# A second round at higher noise, where the branch must find the background's motion from the flow alone.
extends: mini/flow_branch_start
# Few sampling steps, because later ones only add noise to what the flow has already decided.
model: {shift: 12, steps: 4}
output: runs/mini/flow_branch
branch_start: runs/mini/flow_branch_start
steps: 2200
seed: 43
