"""A folder of videos to a manifest of clips."""
