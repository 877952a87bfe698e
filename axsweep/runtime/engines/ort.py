"""The ONNX Runtime engine."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from axsweep.backends.engines import OnnxRuntime
from axsweep.cpus import usable_cpus
from axsweep.errors import UserError
from axsweep.records.outcome import Layer
from axsweep.runtime.engines import Engine, Feed, Input, current, tensorrt
from axsweep.runtime.engines.lanes import Lanes
from axsweep.runtime.engines.model_file import with_linked_weights
from axsweep.runtime.engines.nvidia import Gpu, find_gpu
from axsweep.runtime.engines.onnx_precision import onnx_precision
from axsweep.runtime.engines.ort_layers import layers_in
from axsweep.runtime.engines.ort_settings import CPU, CUDA, LIBRARIES, TENSORRT, Settings, settings_of

_DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
_TENSORRT_SWITCHES = {"int8": "trt_int8_enable", "f16": "trt_fp16_enable", "bf16": "trt_bf16_enable"}
_CACHE_PATH = "trt_engine_cache_path"
_TINY_MODEL = LIBRARIES.parent / "datasets" / "sigmoid.onnx"
_REHEARSALS = 4


class OrtEngine(Engine):
    """`backend.device` is an execution provider, such as `cpu`, `cuda`, `cuda:1` or `tensorrt`."""

    backend: OnnxRuntime

    @classmethod
    def check_settings(cls, backend: OnnxRuntime) -> None:
        settings = settings_of(backend)
        if _prepare_gpu(settings) and settings.provider == CUDA:
            _open(_TINY_MODEL, settings, 1)

    def __init__(self, path: Path, backend: OnnxRuntime, cores: int | None) -> None:
        if path.suffix.lower() == ".xml":
            raise UserError(f"{path}: an OpenVINO IR file needs backend=openvino")
        super().__init__(path, backend, cores)
        self._settings = settings_of(backend)
        self._gpu = _prepare_gpu(self._settings)
        self._file_precision = onnx_precision(path)
        self._ask_for_precision()
        # TensorRT builds as a session opens, and needs the inputs' shapes for that. So the CPU reads them first.
        on_tensorrt = self._settings.provider == TENSORRT
        self._session = _open(path, Settings(CPU, {}, {}), 1) if on_tensorrt else self._open()
        self.inputs = [
            Input(
                put.name,
                tuple(size if isinstance(size, int) and size > 0 else str(size or "?") for size in put.shape),
                _DTYPES.get(put.type, put.type.removeprefix("tensor(").removesuffix(")")),
            )
            for put in self._session.get_inputs()
        ]
        self.output_names = [put.name for put in self._session.get_outputs()]
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        if self._settings.provider == CPU:  # CUDA plans its convolutions afresh whenever a shape changes
            self.takes_any_batch, self.parallel_runs = True, max(1, int(usable_cpus() // backend.threads))

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        provider, self._shapes = self._settings.provider, shapes
        in_effect = {
            "device": provider,
            "threads": str(self.backend.threads),
            "precision": self._precision(),
            "model_precision": self._file_precision,
            **self._settings.session_options,
        }
        if self._gpu:
            in_effect |= {"device_name": self._gpu.name, "driver_cuda": self._gpu.cuda_version}
        if provider == TENSORRT:
            in_effect["tensorrt"] = self._build(shapes)
        in_effect |= self._session.get_provider_options().get(provider, {})
        in_effect.pop(_CACHE_PATH, None)
        # Concurrent runs of one session share its thread pool, so each needs a session to get its own threads.
        self._lanes = Lanes(self._open) if self.backend.threads > 1 else None
        if self._lanes:
            self._lanes.give_back(self._session)
        return in_effect | self._nodes_left()

    def reserve(self, window: int) -> None:
        if self._lanes:
            self._lanes.reserve(window)
        if self._gpu and not current().keep_cold and all(put.name in self._shapes for put in self.inputs):
            self._rehearse(window)

    def _rehearse(self, window: int) -> None:
        """CUDA sets up a stream and handles for each further run at once, which stalls all of them for a while."""
        feed = {put.name: np.ones(self._shapes[put.name], put.dtype) for put in self.inputs}
        with ThreadPoolExecutor(window) as pool:  # it keeps to itself the error of a model that needs real input
            for _ in range(_REHEARSALS * window):
                pool.submit(self.run, feed)

    def run(self, feed: dict[str, Any]) -> list[Any]:
        session = self._lanes.take() if self._lanes else self._session
        outputs: list[Any] = session.run(self.output_names, feed)
        if self._lanes:
            self._lanes.give_back(session)
        return outputs

    def profile_layers(self, feeds: Sequence[Feed], left_out: int) -> list[Layer]:
        with tempfile.TemporaryDirectory() as folder:
            session = _open(self.path, self._settings, self.backend.threads, profile_in=Path(folder))
            for feed in feeds:
                session.run(self.output_names, feed)
            return layers_in(Path(session.end_profiling()), left_out, self.path)

    def _open(self) -> Any:
        return _open(self.path, self._settings, self.backend.threads)

    def _ask_for_precision(self) -> None:
        provider, options, _ = self._settings
        asked = (self.backend.precision or "").lower()
        if provider == CUDA and asked == "f32":
            options.setdefault("use_tf32", "0")
        elif provider == TENSORRT:
            # Without its switch, TensorRT computes even an f16 file in f32, and cannot build an int8 one.
            for precision in ["int8", asked] if self._file_precision == "int8" else [asked or self._file_precision]:
                if precision in _TENSORRT_SWITCHES:
                    options.setdefault(_TENSORRT_SWITCHES[precision], "True")

    def _precision(self) -> str:
        """The lowest precision that the provider may compute in. Raises UserError if another was asked for."""
        provider, options, _ = self._settings
        precision = self._file_precision
        if provider == TENSORRT:
            allowed = (name for name, switch in _TENSORRT_SWITCHES.items() if _is_on(options.get(switch, "0")))
            precision = next(allowed, "f32")
        elif provider == CPU and precision in ("f16", "bf16"):
            precision = _precision_on_cpu(self.path)
        elif provider not in (CPU, CUDA):
            precision = "the provider's choice"
        if precision == "f32" and self._gpu and self._gpu.allows_tf32 and _is_on(options.get("use_tf32", "1")):
            precision = "tf32"
        asked = self.backend.precision
        if asked and asked.lower() != precision:
            advice = "convert the model, or use backend=openvino or backend.device=tensorrt"
            if (provider, precision, asked.lower()) == (TENSORRT, "tf32", "f32"):
                advice = "add env.NVIDIA_TF32_OVERRIDE=0"
            raise UserError(
                f"{self.path}: {provider} runs this {self._file_precision} model at its own precision ({precision}), "
                f"not at backend.precision={asked}; {advice}"
            )
        return precision

    def _build(self, shapes: Mapping[str, tuple[int, ...]]) -> str:
        """Open the session on TensorRT, which builds its engine unless the cache has it. Returns TensorRT's version."""
        options = self._settings.provider_options
        dynamic = [put.name for put in self.inputs if not all(isinstance(size, int) for size in put.shape)]
        if dynamic and "trt_profile_opt_shapes" not in options:
            if unknown := [name for name in dynamic if name not in shapes]:
                raise UserError(
                    f'{self.path}: input "{unknown[0]}" has a dynamic size, so TensorRT would build while it is timed; '
                    "give one with model.shape=, or with op.load's shape="
                )
            profile = ",".join(f"{name}:{'x'.join(map(str, shapes[name]))}" for name in dynamic)
            options |= {f"trt_profile_{bound}_shapes": profile for bound in ("min", "opt", "max")}
        version, base = tensorrt.load_tensorrt(LIBRARIES), options.pop(_CACHE_PATH, None)
        folder = tensorrt.cache_folder(base, self.path, self._settings, self._gpu, version, onnxruntime.__version__)
        options |= {"trt_engine_cache_enable": "True", _CACHE_PATH: str(folder)}
        with tensorrt.building_in(folder):
            self._session = self._open()
        return version

    def _nodes_left(self) -> dict[str, str]:
        provider = self._settings.provider
        # ONNX Runtime tells where it put the nodes from release 1.24 on.
        if provider == CPU or not hasattr(self._session, "get_provider_graph_assignment_info"):
            return {}
        nodes: Counter[str] = Counter()
        for part in self._session.get_provider_graph_assignment_info():
            nodes[part.ep_name] += len(part.get_nodes())
        if not nodes[provider]:
            raise UserError(f"{self.path}: {provider} took no part of the model; choose another backend.device")
        on_cuda = {"nodes_left_on_cuda": str(nodes[CUDA])} if provider == TENSORRT else {}
        return {"nodes_left_on_cpu": str(nodes[CPU]), **on_cuda}


def _is_on(value: str) -> bool:
    return value.lower() in ("1", "true")


@cache
def _preload_cuda() -> None:
    """CUDA and cuDNN from pip lie where the system's loader doesn't look."""
    onnxruntime.preload_dlls()


def _prepare_gpu(settings: Settings) -> Gpu | None:
    """Load NVIDIA's libraries if the provider needs them. Raises UserError."""
    if settings.provider not in (CUDA, TENSORRT):
        return None
    gpu = find_gpu(settings.provider_options.get("device_id", "0"))
    _preload_cuda()
    if settings.provider == TENSORRT:
        tensorrt.load_tensorrt(LIBRARIES)
    return gpu


def _precision_on_cpu(path: Path) -> str:
    """Most CPUs have no f16 kernels, and ONNX Runtime then widens the weights. Its optimized model shows if it did."""
    with tempfile.TemporaryDirectory() as folder:
        optimized = Path(folder, "optimized.onnx")
        weights_apart = {"session.optimized_model_external_initializers_file_name": "weights"}
        _open(path, Settings(CPU, {}, weights_apart), 1, optimized)
        return "f32" if b"InsertedPrecisionFreeCast" in optimized.read_bytes() else onnx_precision(optimized)


def _open(
    path: Path, settings: Settings, threads: int, save_optimized: Path | None = None, profile_in: Path | None = None
) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if save_optimized:
        options.optimized_model_filepath = str(save_optimized)
    if profile_in:
        options.enable_profiling, options.profile_file_prefix = True, str(profile_in / "trace")
    # A thread that spins for work takes a core from the decoder or from another frame.
    entries = {"session.intra_op.allow_spinning": "0", **settings.session_options}
    if settings.provider != CPU:
        entries["session.record_ep_graph_assignment_info"] = "1"
    for key, value in entries.items():
        options.add_session_config_entry(key, value)
    providers = [(settings.provider, settings.provider_options)]
    if settings.provider == TENSORRT:  # what it cannot take stays on the same GPU
        providers.append((CUDA, {"device_id": settings.provider_options.get("device_id", "0")}))
    model = with_linked_weights(path, beside_target=True) or str(path)
    try:
        session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    except Exception as error:  # its exceptions share no base class
        subject = "backend.options" if path == _TINY_MODEL else path
        raise UserError(f"{subject}: ONNX Runtime cannot load it: {error}") from error
    if missing := [name for name, _ in providers if name not in session.get_providers()]:
        from_pip = ' (pip install "onnxruntime-gpu[cuda,cudnn]" has CUDA\'s)' if CUDA in missing else ""
        raise UserError(
            f"{missing[0]} failed to start, so the model would run elsewhere; check its options, driver and "
            f"libraries{from_pip}, or use backend.device=cpu"
        )
    return session
