"""Detect two builds of ONNX Runtime in one environment. They install the same files, so one overwrites the other."""

import shlex
import sys

_ACCELERATED = ("gpu", "directml", "migraphx", "openvino", "rocm")


def _version(package: str) -> str | None:
    from importlib import metadata  # slow to import, and every worker imports this module

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _accelerated_build() -> tuple[str, str] | None:
    packages = (f"onnxruntime-{build}" for build in _ACCELERATED)
    return next(((package, version) for package in packages if (version := _version(package))), None)


def clash() -> str | None:
    """In words, where the CPU build is installed beside another in this interpreter."""
    if (build := _accelerated_build()) and _version("onnxruntime"):
        return f"onnxruntime and {build[0]} are both installed, and overwrite each other's files"
    return None


def repair() -> str | None:
    """The command that leaves only the accelerated build, whole. Removing the CPU build removes shared files."""
    if not (build := _accelerated_build()):
        return None
    pip = f"{shlex.quote(sys.executable)} -m pip"
    return f"{pip} uninstall -y onnxruntime && {pip} install --force-reinstall --no-deps {build[0]}=={build[1]}"
