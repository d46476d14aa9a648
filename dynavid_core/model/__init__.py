"""What both hosts and the trainer share: headers, control signals, the branch and checkpoints."""
