kind: onnxruntime
