# More frames in flight, or more threads for each?
matrix:
  cores: [1, 2, 4]
  backend.threads: [1, 2, 4]
exclude:
  - {cores: 4, backend.threads: [2, 4]}
  - {cores: 2, backend.threads: 4}
include:
  - {cores: 8, backend.threads: 1}
