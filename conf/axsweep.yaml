defaults:
  - model: demo
  - video: demo
  - backend: onnxruntime
  - budget: quick
  - counters: none
  - launcher: local
  - _self_

cores: null # the window that stream picks
repeats: 1
