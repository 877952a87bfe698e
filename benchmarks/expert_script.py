"""The two scripts that an expert would write, with OpenCV decoding and no postprocessing. Each prints its fps.

python -m benchmarks.expert_script onnxruntime|openvino MODEL VIDEO SECONDS

One runs `blobFromImage` and one-thread ONNX Runtime in a thread pool. The other gives frames to OpenVINO's
`AsyncInferQueue` at f32, with the conversion and normalisation inside the model. The model takes NCHW floats.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from time import perf_counter
from typing import Any

import cv2

from axsweep.cpus import usable_cpus

Play = Callable[[Iterable[Any]], None]
MEAN, SCALE = (123.7, 116.3, 103.5), 58.0


def frames_of(video: str) -> Iterator[Any]:
    capture = cv2.VideoCapture(video)
    while True:
        while (image := capture.read()[1]) is not None:
            yield image
        capture.set(cv2.CAP_PROP_POS_FRAMES, 0)


def on_onnxruntime(model: str) -> Play:
    import onnxruntime  # after axsweep, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(model, options)
    name, (*_, height, width) = session.get_inputs()[0].name, session.get_inputs()[0].shape
    pool = ThreadPoolExecutor(workers := round(usable_cpus()))

    def infer(image: Any) -> Any:
        return session.run(None, {name: cv2.dnn.blobFromImage(image, 1 / SCALE, (width, height), MEAN, swapRB=True)})

    def play(frames: Iterable[Any]) -> None:
        waiting: deque[Future[Any]] = deque()
        for image in frames:
            waiting.append(pool.submit(infer, image))
            if len(waiting) > 2 * workers:
                waiting.popleft().result()
        for each in waiting:
            each.result()

    return play


def on_openvino(model: str) -> Play:
    from axsweep.runtime.engines.ov import openvino  # without its telemetry

    core, steps = openvino.Core(), openvino.preprocess
    network = core.read_model(model)
    height, width = (size.get_length() for size in network.input().partial_shape[2:])
    network.reshape([1, 3, height, width])
    prepared = steps.PrePostProcessor(network)
    tensor = prepared.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    tensor.set_color_format(steps.ColorFormat.BGR)
    converted = prepared.input().preprocess().convert_element_type(openvino.Type.f32)
    converted.convert_color(steps.ColorFormat.RGB).mean(list(MEAN)).scale(SCALE)
    prepared.input().model().set_layout(openvino.Layout("NCHW"))
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32"}
    queue = openvino.AsyncInferQueue(core.compile_model(prepared.build(), "CPU", settings), 2 * round(usable_cpus()))
    queue.set_callback(lambda request, _: [output.data.copy() for output in request.output_tensors])

    def play(frames: Iterable[Any]) -> None:
        for image in frames:
            queue.start_async({0: cv2.resize(image, (width, height))[None]})
        queue.wait_all()

    return play


def main(engine: str, model: str, video: str, seconds: str) -> None:
    cv2.setNumThreads(1)  # the frames already fill the CPUs
    play = {"onnxruntime": on_onnxruntime, "openvino": on_openvino}[engine](model)
    play(islice(frames_of(video), 10))
    frames, count, start = frames_of(video), 0, perf_counter()

    def until_the_end() -> Iterator[Any]:
        nonlocal count
        while perf_counter() < start + float(seconds):
            count += 1
            yield next(frames)

    play(until_the_end())
    print(count / (perf_counter() - start), flush=True)
    os._exit(0)  # OpenVINO's queue can wait for ever as the interpreter ends


if __name__ == "__main__":
    main(*sys.argv[1:])
