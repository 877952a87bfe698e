# Does everything run? Too short for its numbers to mean much.
matrix:
  cores: [1, 4]
budget.warmup: 1
budget.iterations: 5
budget.frames: 20
budget.device_frames: 20
