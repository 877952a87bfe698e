kind: openvino
