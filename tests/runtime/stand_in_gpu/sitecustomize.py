"""On a worker's PYTHONPATH, makes ONNX Runtime act as its GPU build does. The models really run, on the CPU.

As in the real one: CUDA starts only after `preload_dlls`, a provider that cannot start is dropped in silence, and
TensorRT builds slowly, caches an engine only on request, and names it after the model's file name. Builds are logged
in builds.txt.
"""

import ctypes
import os
import time
from pathlib import Path
from types import SimpleNamespace

CPU, CUDA, TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))


def give(value):
    def call(pointer, *_):
        getattr(pointer, "_obj", pointer).value = value
        return 0

    return call


def library(name, *arguments, real=ctypes.CDLL, **options):
    if name == "libcuda.so.1":
        return SimpleNamespace(
            cuInit=lambda _: 0,
            cuDeviceGet=lambda _, index: 101 if index > 1 else 0,
            cuDeviceGetName=give(b"Made-up GPU"),
            cuDeviceGetAttribute=give(int(os.environ.get("GPU_CAPABILITY", "9"))),
            cuDriverGetVersion=give(13000),
        )
    if name == "libnvinfer.so.10" and (version := os.environ.get("GPU_TENSORRT", "100900")):
        return SimpleNamespace(getInferLibVersion=lambda: int(version))
    return real(name, *arguments, **options)


def install():
    import onnxruntime

    preloaded, free_handles = [], []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **more):
            self.asked = dict(providers) if preloaded and not os.environ.get("GPU_NO_CUDA") else {}
            if (tensorrt := self.asked.get(TENSORRT)) is not None:
                engine = Path(tensorrt.get("trt_engine_cache_path", "."), f"{Path(path).stem}.engine")
                if not engine.exists():
                    if tensorrt.get("trt_engine_cache_enable") == "True":
                        engine.touch()
                    time.sleep(float(os.environ.get("GPU_BUILD_S", "0")))
                    with open("builds.txt", "a") as builds:
                        print(tensorrt.get("trt_profile_opt_shapes", "static"), file=builds)
            super().__init__(path, options, [CPU], **more)

        def run(self, *arguments):
            """As on CUDA, each further run at once is slow the first time."""
            try:
                free_handles.pop()
            except IndexError:
                time.sleep(float(os.environ.get("GPU_HANDLE_S", "0")))
            time.sleep(float(os.environ.get("GPU_RUN_S", "0")))
            free_handles.append("handle")
            return super().run(*arguments)

        def get_providers(self):
            return [*self.asked, CPU]

        def get_provider_options(self):
            return self.asked

        def get_provider_graph_assignment_info(self):
            return [SimpleNamespace(ep_name=name, get_nodes=lambda: ["node"]) for name in self.asked]

    package, real = Path(f"onnxruntime-{os.getpid()}").absolute(), Path(onnxruntime.__file__).parent
    (package / "capi").mkdir(parents=True)
    (package / "datasets").symlink_to(real / "datasets")
    (package / "capi" / "libonnxruntime_providers_tensorrt.so").write_bytes(b"\0libnvinfer.so.10\0")
    onnxruntime.__file__ = str(package / "__init__.py")
    onnxruntime.InferenceSession = Session
    onnxruntime.get_available_providers = lambda: [TENSORRT, CUDA, CPU]
    onnxruntime.preload_dlls = lambda: preloaded.append(True)
    ctypes.CDLL = library


if "AXSWEEP_WORKER" in os.environ:
    install()
