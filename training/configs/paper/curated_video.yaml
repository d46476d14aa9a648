# The supplement's baseline: plain text to video, on footage ingested with --motion-band 60-90.
extends: paper/a_motion
model: {kind: video}
output: runs/paper/curated_video
datasets:
  - {source: data/curated, cache: cache/paper/curated}
