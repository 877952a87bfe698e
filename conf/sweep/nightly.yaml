# The same points every night, in the track "nightly". Copy this to ./conf/sweep/ and name your own models and videos.
matrix:
  model: [demo]
  video: [demo]
  cores: [1, 4, 16]
budget: standard
repeats: 3
