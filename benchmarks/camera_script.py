"""The usual script for several cameras: an OpenCV thread for each, on one default ONNX Runtime session. Prints JSON.

It keeps the live pass's rules: cameras are out of phase, two frames may wait, and a frame is timed from when it is due.

python -m benchmarks.camera_script MODEL VIDEO CAMERAS RATE SECONDS
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np

MEAN, STD = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
LEAD_IN_S, LAST_WAIT_S = 0.5, 1.0


class Camera:
    def __init__(self, video: str, number: int, count: int, session: Any) -> None:
        self.capture, self.session, self.phase = cv2.VideoCapture(video), session, number / count
        self.capture.set(cv2.CAP_PROP_POS_FRAMES, int(self.capture.get(cv2.CAP_PROP_FRAME_COUNT) * self.phase))
        self.input = session.get_inputs()[0]
        self.grab()
        self.infer()

    def grab(self) -> None:
        while not self.capture.grab():
            self.capture.set(cv2.CAP_PROP_POS_FRAMES, 0)

    def infer(self) -> None:
        image = cv2.cvtColor(cv2.resize(self.capture.retrieve()[1], self.input.shape[:1:-1]), cv2.COLOR_BGR2RGB)
        tensor = (image.astype(np.float32) / 255 - MEAN) / STD
        self.session.run(None, {self.input.name: np.ascontiguousarray(tensor.transpose(2, 0, 1)[None])})

    def play(self, start_s: float, rate: float, seconds: float) -> tuple[float, ...]:
        """Its p98 and p99 in ms, and the share of its frames that it dropped."""
        first = round(LEAD_IN_S * rate)
        due_s = start_s + (np.arange(first + round(seconds * rate)) + self.phase) / rate
        answered_s, dropped = np.zeros_like(due_s), np.ones(len(due_s), bool)
        for number, each_s in enumerate(due_s):
            time.sleep(max(0.0, each_s - time.perf_counter()))
            self.grab()
            if time.perf_counter() > due_s[-1] + LAST_WAIT_S:
                break
            if time.perf_counter() < each_s + 2 / rate:
                self.infer()
                answered_s[: number + 1][answered_s[: number + 1] == 0], dropped[number] = time.perf_counter(), False
        answered_s[answered_s == 0] = time.perf_counter()
        return *np.percentile(1e3 * (answered_s - due_s)[first:], [98, 99], method="higher"), dropped[first:].mean()


def main(model: str, video: str, cameras: int, rate: float, seconds: float) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(model)
    with ThreadPoolExecutor(cameras) as threads:
        opened = list(threads.map(lambda number: Camera(video, number, cameras, session), range(cameras)))
        start_s = time.perf_counter() + 0.1
        figures = np.array(list(threads.map(lambda camera: camera.play(start_s, rate, seconds), opened)))
    worst = dict(zip(("p98_ms", "p99_ms", "dropped_pct"), figures.max(axis=0) * [1, 1, 100], strict=True))
    print(json.dumps(worst | {"served": cameras - figures[:, 2].sum()}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), *map(float, sys.argv[4:]))
