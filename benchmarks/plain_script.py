"""The script that people write first: a serial loop of OpenCV, NumPy and a default ONNX Runtime session. Prints fps.

python -m benchmarks.plain_script MODEL VIDEO PLAYS
"""

import os
import sys
from time import perf_counter

import cv2
import numpy as np

MEAN, STD = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


def main(model: str, video: str, plays: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(model)
    name, (_, _, height, width) = session.get_inputs()[0].name, session.get_inputs()[0].shape
    for _ in range(10):
        session.run(None, {name: np.zeros((1, 3, height, width), np.float32)})
    frames, elapsed = 0, 0.0
    for _ in range(int(plays)):
        capture = cv2.VideoCapture(video)
        start = perf_counter()
        while (image := capture.read()[1]) is not None:
            image = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), (width, height))
            tensor = (image.astype(np.float32) / 255 - MEAN) / STD
            session.run(None, {name: np.ascontiguousarray(tensor.transpose(2, 0, 1)[None])})
            frames += 1
        elapsed += perf_counter() - start
    print(frames / elapsed)


if __name__ == "__main__":
    main(*sys.argv[1:])
