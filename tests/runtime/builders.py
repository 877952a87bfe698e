"""Small videos, images and models for the runtime's tests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import onnx
from onnx import helper, numpy_helper

from axsweep.records.model import Model
from axsweep.records.typed import build
from axsweep.runtime import op
from axsweep.runtime.assemble import pipeline_for
from axsweep.runtime.fingerprint import sketch_outputs

CORNERS = np.array([[[200, 30, 40], [40, 180, 60]], [[30, 50, 210], [220, 220, 220]]], np.uint8)
_QUIET = {"libx265": {"x265-params": "log-level=none"}, "libx264": {"crf": "12"}, "libvpx-vp9": {"crf": "8"}}


def quadrants(width=64, height=48):
    """Red and green over blue and white."""
    return CORNERS[np.arange(height) * 2 // height][:, np.arange(width) * 2 // width]


def corners(image):
    """The colour in the middle of each quadrant."""
    height, width = image.shape[:2]
    return image[[height // 4, 3 * height // 4]][:, [width // 4, 3 * width // 4]].astype(int)


def noise(count, width=64, height=48):
    return list(np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8))


def write_video(*args, **options):
    """On a thread of its own: as root, SVT-AV1 makes its caller real-time, which later processes would inherit."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_write_video, *args, **options).result()


def _write_video(path, images=None, codec="libx264", pix_fmt="yuv420p", *, times=None, prepare=None, **extra):
    """`prepare(stream)` may tag the stream. `colors` are the arguments of the conversion from RGB."""
    images = [quadrants()] * 5 if images is None else images
    with av.open(f"file:{path}", "w", container_options=extra.get("container_options", {})) as container:
        stream = container.add_stream(codec, rate=25, options=_QUIET.get(codec, {}) | extra.get("options", {}))
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = pix_fmt
        stream.codec_context.qmax = 3 if codec == "mjpeg" else stream.codec_context.qmax
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame, colors = av.VideoFrame.from_ndarray(image, format="rgb24"), extra.get("colors", {})
            if colors:  # PyAV 17 has no name for BT.2020, and keeps the source's tag
                frame.colorspace = colors["dst_colorspace"]
            frame = frame.reformat(format=pix_fmt, **colors)
            frame.pts, frame.time_base = times[index] if times else index, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_image(path, frame, codec="png"):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
    encoder.time_base = Fraction(1, 25)
    path.write_bytes(b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode()])))
    return path


def write_picture(path, pix_fmt="rgb24", codec="png"):
    return write_image(path, av.VideoFrame.from_ndarray(quadrants(), format="rgb24").reformat(format=pix_fmt), codec)


def cut(path, kept=0.7):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept) | 1])
    return path


def decoded(path, window=1):
    """The frames that a plain callable gets."""
    return list(op.seq(lambda image: image).stream(path, max_in_flight=window))


def tensor_info(name, shape, dtype="float32"):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def write_graph(path, nodes, inputs, outputs, weights=None, ir_version=8, **saving):
    initializers = [numpy_helper.from_array(value, name) for name, value in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=ir_version)
    onnx.save(model, path, **saving)
    return path


def write_echo(path, shape=(1, 3, 16, 16), dtype="float32"):
    """A model that gives back its input."""
    node = helper.make_node("Identity", ["x"], ["y"])
    return write_graph(path, [node], [tensor_info("x", shape, dtype)], [tensor_info("y", shape, dtype)])


def write_conv(path, seed=0, weights_as_inputs=False, **options):
    kernel = np.random.default_rng(seed).standard_normal((32, 3, 3, 3)).astype(np.float32)
    inputs = [tensor_info("kernel", kernel.shape)] * weights_as_inputs + [tensor_info("x", [1, 3, 16, 16])]
    nodes = [helper.make_node("Conv", ["x", "kernel"], ["y"])]
    return write_graph(path, nodes, inputs, [tensor_info("y", [1, 32, 14, 14])], {"kernel": kernel}, **options)


def configured(path, **config):
    return pipeline_for(build(Model, {"path": str(path), **config}))


def fingerprint(runnable, video):
    return sketch_outputs(runnable, video).fingerprint


def our_threads():
    return [thread.name for thread in threading.enumerate() if thread.name.startswith("axsweep-")]
