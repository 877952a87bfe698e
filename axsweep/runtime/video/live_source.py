"""A source of frames from several cameras, which keep their pace whatever the pipeline does."""

import threading
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from queue import SimpleQueue
from time import perf_counter, thread_time
from typing import Any

from axsweep.runtime.context import FrameContext
from axsweep.runtime.threads import start_thread
from axsweep.runtime.video.camera import QUEUED_FRAMES, Camera

UNTIMED = -1  # the number of each camera's first frame


class LiveSource:
    """Each camera has a thread for the `with` block. It gives one untimed frame, and then waits for `start`.

    From then on it decodes each frame when that is due, and queues it. A full queue drops its oldest frame.
    """

    def __init__(self, cameras: Sequence[Camera], rate: float) -> None:
        self.pulled: deque[tuple[int, int]] = deque()  # the camera and number of each frame given; the caller pops them
        self.woke_late_s = [array("d") for _ in cameras]  # by camera and frame: how late its decoding began
        self.decode_s = [array("d") for _ in cameras]
        self.decode_cpu_s = [0.0 for _ in cameras]  # in all; known once the camera has stopped
        self._cameras, self._rate, self._start_s = cameras, rate, 0.0
        self._queues: list[deque[tuple[int, Any]]] = [deque(maxlen=QUEUED_FRAMES) for _ in cameras]
        # The cameras that have a frame, each once. Taking the oldest frame of all would starve some under overload.
        self._turns: SimpleQueue[int | BaseException] = SimpleQueue()
        self._lock, self._started, self.stopped = threading.Lock(), threading.Event(), threading.Event()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> "LiveSource":
        try:
            for camera in range(len(self._cameras)):
                self._threads.append(start_thread("camera", partial(self._play, camera)))
        except BaseException:  # Ctrl-C, or no more threads
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        for thread in self._threads:
            thread.join()

    def __iter__(self) -> Iterator[FrameContext]:
        given = [0 for _ in self._cameras]
        while isinstance(camera := self._turns.get(), int) and not self.stopped.is_set():
            with self._lock:
                number, picture = self._queues[camera].popleft()
                if self._queues[camera]:
                    self._turns.put(camera)
            self.pulled.append((camera, number))
            due_s = None if number == UNTIMED else self.due_s(camera, number)
            yield FrameContext(picture, camera=camera, camera_index=given[camera], due_s=due_s)
            given[camera] += 1
        if isinstance(camera, BaseException) and not self.stopped.is_set():
            raise camera

    def start(self) -> None:
        self._start_s = perf_counter()
        self._started.set()

    def stop(self) -> None:
        """End the iteration, and leave the queued frames behind."""
        self.stopped.set()
        self._started.set()
        self._turns.put(StopIteration())

    def due_s(self, camera: int, number: int) -> float:
        """On the `perf_counter` clock. The cameras are spread evenly over the time between two frames."""
        return self._start_s + (number + camera / len(self._cameras)) / self._rate

    def _play(self, camera: int) -> None:
        frames, clip = self._cameras[camera].frames, self._cameras[camera].clip
        # A file lets a decoder's threads work ahead. A real camera's decoder has to wait for those later frames.
        held_back = clip.frames_held_back if clip else 0
        try:
            self._queue(camera, UNTIMED, next(frames))
            self._started.wait()
            cpu_s = thread_time()
            for number in count():
                wake_s = self.due_s(camera, number + held_back)
                if self.stopped.wait(wake_s - perf_counter()):
                    break
                self.woke_late_s[camera].append((began_s := perf_counter()) - wake_s)
                self._queue(camera, number, next(frames))
                self.decode_s[camera].append(perf_counter() - began_s)
            self.decode_cpu_s[camera] = thread_time() - cpu_s
        except BaseException as error:
            self._turns.put(error)

    def _queue(self, camera: int, number: int, picture: Any) -> None:
        with self._lock:
            if not self._queues[camera]:
                self._turns.put(camera)
            self._queues[camera].append((number, picture))
