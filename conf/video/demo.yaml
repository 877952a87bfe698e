# A seeded H.264 clip of moving shapes, made on first use.
path: demo://clip.mp4
