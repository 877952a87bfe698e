"""What NVIDIA's driver says of a GPU."""

import ctypes
import os
from typing import NamedTuple

from axsweep.errors import UserError

_CAPABILITY_MAJOR = 75  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
_FIRST_WITH_TF32 = 8  # Ampere


class Gpu(NamedTuple):
    name: str
    capability: int
    cuda_version: str  # the newest that the driver supports

    @property
    def allows_tf32(self) -> bool:
        """Whether NVIDIA's libraries round f32 products to TF32 here, unless told not to."""
        return self.capability >= _FIRST_WITH_TF32 and os.environ.get("NVIDIA_TF32_OVERRIDE") != "0"


def find_gpu(index: str) -> Gpu:
    """`index` counts as CUDA does, so within CUDA_VISIBLE_DEVICES. Raises UserError."""
    if not index.isdecimal() or len(index) > 4:
        raise UserError(f"backend.device: {index} is not the number of a GPU; write it as in cuda:1")
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise UserError(f"NVIDIA's driver cannot be loaded ({error}); install it, or use backend.device=cpu") from None
    device, capability, version = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    if code := (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), int(index))
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(capability), _CAPABILITY_MAJOR, device)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    ):
        raise UserError(
            f"NVIDIA's driver has no GPU {index} (CUDA error {code}); see nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    return Gpu(name.value.decode(), capability.value, f"{version.value // 1000}.{version.value % 1000 // 10}")
