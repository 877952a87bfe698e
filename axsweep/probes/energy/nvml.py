"""NVIDIA's GPUs as sensors, read through a process of their own that is given up if it hangs or dies."""

import contextlib
import json
import selectors
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from axsweep.probes.energy.sensor import Found, Sensor, SensorError

START_S = 10.0  # a GPU that is not in persistence mode takes seconds to wake
ANSWER_S = 2.0
_RETRY_S = 600.0  # after a hang, so that a sweep does not wait for the driver in every run
_UPDATE_S = 0.1
_DRIVER_FILES = ("dev/nvidiactl", "dev/dxg")  # the second is WSL's
_READER = Path(__file__).with_name("nvml_reader.py")


@contextlib.contextmanager
def nvml_sensors(root: Path) -> Iterator[Found]:
    """The sensors can be read until the block ends."""
    if not any((root / name).exists() for name in _DRIVER_FILES):
        yield Found([], [])
    elif not find_spec("pynvml"):
        yield Found([], ['NVIDIA\'s GPUs need an extra; install axsweep with "[nvidia]"'])
    elif time.monotonic() < _Reader.retry_at_s:
        yield Found([], ["NVML hung in an earlier run; check the driver with nvidia-smi"])
    else:
        with contextlib.closing(_Reader()) as reader:
            yield reader.find()


class _Reader:
    retry_at_s = 0.0

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", _READER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._questions, self._answers = self._process.stdin, self._process.stdout
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._answers, selectors.EVENT_READ)

    def find(self) -> Found:
        try:
            kinds = self._answer(START_S)
        except SensorError as error:
            return Found([], [str(error)])
        sensors = [
            Sensor(f"nvidia-{index}", "gpu", partial(self._read, index), counts_energy, _UPDATE_S)
            for index, counts_energy in enumerate(kinds)
            if counts_energy is not None
        ]
        return Found(
            sensors, [f"NVIDIA GPU {index} tells no power" for index, kind in enumerate(kinds) if kind is None]
        )

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # a process that is stuck in the driver cannot die
            self._process.wait(ANSWER_S)
        for resource in (self._selector, self._questions, self._answers):
            resource.close()

    def _read(self, index: int) -> float:
        with contextlib.suppress(OSError):  # if it has ended, its answer says so
            self._questions.write(b"%d\n" % index)
        return float(self._answer(ANSWER_S))

    def _answer(self, timeout_s: float) -> Any:
        if not self._selector.select(timeout_s):
            _Reader.retry_at_s = time.monotonic() + _RETRY_S
            raise SensorError(f"NVML gave no answer in {timeout_s:g} s; check the driver with nvidia-smi")
        try:
            answer = json.loads(self._answers.read(4096))
        except ValueError:
            answer = "its process crashed"
        if isinstance(answer, str):
            raise SensorError(f"NVML failed: {answer}; check the driver with nvidia-smi")
        return answer
