# Run A with the wide colour code, text dropout, and every fourth step at half size.
extends: paper/a_motion
model: {color_code: wide, scale_follows_width: true, half_size: true}
output: runs/improved/a_motion
datasets:
  - {source: data/real, cache: cache/improved/real}
sizes: {1280x704: 3, 640x352: 1}
text_dropout: 0.1
