"""Camera paths: the value, moves, keyframes, files and rays."""
