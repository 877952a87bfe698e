"""Say what a model file or folder is when an engine cannot load it, and what to do with it."""

import os
from pathlib import Path

_RECIPE = "or load it in a recipe"
_LITERT = (".tflite", ".lite")
_FORMATS = {
    _LITERT: "a TensorFlow Lite model; use backend=litert",
    (".safetensors",): f"weights without a graph; export the model with `optimum-cli export onnx`, {_RECIPE}",
    (".pt", ".pth", ".ckpt", ".pt2", ".torchscript"): (
        f"a PyTorch file; export it with `yolo export format=onnx` or torch.onnx.export, {_RECIPE}"
    ),
    (".engine", ".plan", ".trt"): (
        f"a TensorRT engine; give the ONNX file that it was built from, with backend.device=tensorrt, {_RECIPE}"
    ),
    (".h5", ".hdf5", ".keras"): f'a Keras model; export it with model.export("model.onnx", format="onnx"), {_RECIPE}',
    (".pb",): f"a TensorFlow graph; try backend=openvino, convert it to ONNX with tf2onnx, {_RECIPE}",
    (".pdmodel", ".pdiparams"): f"a PaddlePaddle model; convert it to ONNX with paddle2onnx, {_RECIPE}",
    (".mlmodel", ".mlpackage"): f"a Core ML model; export the original to ONNX, {_RECIPE}",
    (".caffemodel", ".prototxt", ".weights"): f"a Caffe or Darknet model; convert it to ONNX, {_RECIPE}",
    (".gguf", ".pte", ".param", ".mnn", ".rknn", ".hef", ".dlc", ".blob"): (
        f"a model for another runtime; give the ONNX export of the original, {_RECIPE}"
    ),
    (".bin", ".onnx_data", ".data"): "weights without a graph; give the .xml or .onnx file that goes with them",
    (".zip", ".tar", ".gz", ".tgz"): "an archive; unpack it, and give the .onnx or .xml file in it",
}
_BY_ENDING = {ending: advice for endings, advice in _FORMATS.items() for ending in endings}
_MOST_LISTED = 5


def other_format(path: Path, backend: str = "") -> str | None:
    """What the file is and what to do, if its name shows a format other than ONNX, OpenVINO IR or this back end's."""
    ending = path.suffix.lower()
    return None if backend == "litert" and ending in _LITERT else _BY_ENDING.get(ending)


def folder_fault(folder: str | os.PathLike[str]) -> str:
    """Names the model files in a folder that was given as a model, or in the folders directly inside it."""
    files = sorted(file for pattern in ("[!.]*", "[!.]*/[!.]*") for file in Path(folder).glob(pattern))
    if models := [str(file) for file in files if file.suffix.lower() in (".onnx", ".xml", *_LITERT)]:
        more = f" (and {len(models) - _MOST_LISTED} more)" if len(models) > _MOST_LISTED else ""
        pattern = Path(models[0]).with_stem("*")
        every = f"; for several, write '{pattern}'" if len(models) > 1 else ""
        return f"{folder} is a folder; give the model file in it: {', '.join(models[:_MOST_LISTED])}{more}{every}"
    for file in [Path(folder), *sorted(files, key=lambda file: file.suffix in (".bin", ".data"))]:
        if advice := other_format(file):
            return f"{folder} is a folder with no .onnx or .xml file, and {file.name} is {advice}"
    return f"{folder} is a folder with no .onnx or .xml file in it; give a model file"
