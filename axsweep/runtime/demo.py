"""The demo model and clip, made from a seed. The model has random weights: its work is real, its classes are not."""

import os

import av
import numpy as np

_SIDE, _CLASSES = 224, 100
_CHANNELS = (3, 16, 32, 64, 96, 128)
_WIDTH, _HEIGHT, _FRAMES = 640, 360, 90


def write_demo_model(path: str | os.PathLike[str]) -> None:
    """An ONNX classifier of five strided convolutions: float32 [1,3,224,224] in, [1,100] logits out."""
    from onnx import TensorProto, helper, numpy_helper

    random = np.random.RandomState(0)
    nodes, weights, value = [], [], "image"

    def weight(name: str, *shape: int) -> str:
        values = random.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:]))
        weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    for layer in range(1, len(_CHANNELS)):
        kernel = weight(f"kernel{layer}", _CHANNELS[layer], _CHANNELS[layer - 1], 3, 3)
        nodes.append(helper.make_node("Conv", [value, kernel], [f"conv{layer}"], strides=[2, 2], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"conv{layer}"], [value := f"relu{layer}"]))
    nodes += [
        helper.make_node("GlobalAveragePool", [value], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["features"]),
        helper.make_node("Gemm", ["features", weight("classifier", _CLASSES, _CHANNELS[-1])], ["logits"], transB=1),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, _SIDE, _SIDE])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, _CLASSES])
    graph = helper.make_graph(nodes, "axsweep_demo", [image], [logits], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    with open(path, "wb") as file:
        file.write(model.SerializeToString())


def write_demo_clip(path: str | os.PathLike[str]) -> None:
    """Three seconds of 640x360 H.264 in MP4: boxes that move over a panning texture."""
    random = np.random.RandomState(0)
    texture = av.VideoFrame.from_ndarray(random.randint(40, 216, (30, 70, 3)).astype(np.uint8), format="rgb24")
    scenery = texture.to_ndarray(width=_WIDTH + 2 * _FRAMES, height=_HEIGHT)
    starts, speeds, colors = (
        random.randint(0, 600, (6, 2)),
        random.randint(-7, 8, (6, 2)),
        random.randint(0, 256, (6, 3)),
    )
    with av.open(f"file:{os.fspath(path)}", "w", format="mp4", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "veryfast", "threads": "1"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = _WIDTH, _HEIGHT, "yuv420p"
        for index in range(_FRAMES):
            pixels = scenery[:, 2 * index : 2 * index + _WIDTH].copy()
            for (top, left), color in zip((starts + speeds * index) % (_HEIGHT, _WIDTH), colors, strict=True):
                pixels[top : top + 48, left : left + 72] = color
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
