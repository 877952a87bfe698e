# A small convolutional classifier with seeded, untrained weights, made on first use. Its speed is real; its answers
# mean nothing.
path: demo://classifier.onnx
preprocess:
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
postprocess:
  kind: top_k
