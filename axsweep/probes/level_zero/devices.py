"""Find the devices and their metric groups, and stream one group's raw reports."""

from collections.abc import Iterator
from contextlib import ExitStack
from ctypes import c_size_t, c_void_p, create_string_buffer, string_at
from typing import NamedTuple

from axsweep.errors import UserError, suggestion
from axsweep.probes.level_zero import loader
from axsweep.probes.level_zero.aggregate import Metric
from axsweep.probes.level_zero.loader import DriverError, call, listed, properties, text

BUFFER_REPORTS = 32768  # sizes the device's own buffer, and so bounds one read
_ALL_REPORTS = 2**32 - 1
_ACCESS = (
    "a user who isn't root needs the render group, and 0 in the sysctl dev.i915.perf_stream_paranoid "
    "or dev.xe.observation_paranoid"
)
_DRIVER = f"install the GPU's Level Zero driver and Intel's metrics-discovery and metrics-library; {_ACCESS}"


class Device(NamedTuple):
    number: int
    name: str  # starts with its number, as two cards may be alike
    handle: int
    driver: int
    driver_version: int
    extension_version: str  # of the multiple-metrics extension
    groups: dict[str, int]  # those that can be sampled over time


def find_devices() -> list[Device]:
    """Every driver's devices. Raises UserError, with the remedy, where there are none."""
    try:
        call("zeInit", 0)
        found = [(driver, handle) for driver in listed("zeDriverGet") for handle in listed("zeDeviceGet", driver)]
    except DriverError as error:
        raise UserError(f"no Level Zero driver with metrics started ({error}); {_DRIVER}") from None
    if not found:
        raise UserError(f"Level Zero finds no device; {_DRIVER}")
    return [
        Device(
            index,
            f"{index}: {text(properties('zeDeviceGetProperties', handle, loader.DeviceProperties).name)}",
            handle,
            driver,
            properties("zeDriverGetProperties", driver, loader.DriverProperties).driverVersion,
            _extension_version(driver),
            dict(_timed_groups(handle)),
        )
        for index, (driver, handle) in enumerate(found)
    ]


def devices_with(group: str) -> list[Device]:
    """The devices that can stream the group. Raises UserError where none can."""
    devices = find_devices()
    if chosen := [device for device in devices if group in device.groups]:
        return chosen
    if known := {name for device in devices for name in device.groups}:
        raise UserError(f"no device has a time-based metric group counters.group={group}; {suggestion(group, known)}")
    raise UserError(f"there are no time-based metric groups on {', '.join(d.name for d in devices)}; {_DRIVER}")


def _extension_version(driver: int) -> str:
    for extension in listed("zeDriverGetExtensionProperties", driver, item=loader.ExtensionProperties):
        if text(extension.name) == loader.MULTI_METRICS_EXTENSION and extension.version:
            return f"{extension.version >> 16}.{extension.version & 0xFFFF}"
    return "not advertised"


def _timed_groups(device: int) -> Iterator[tuple[str, int]]:
    try:
        handles = listed("zetMetricGroupGet", device)
    except DriverError:
        return  # a device without metrics, such as an NPU beside the GPU
    for handle in handles:
        group = properties("zetMetricGroupGetProperties", handle, loader.GroupProperties)
        # A name usually stands twice: once for queries, once for streams.
        if group.samplingType & loader.SAMPLING_TIME_BASED:
            yield text(group.name), handle


def _metric(handle: int) -> Metric:
    metric = properties("zetMetricGetProperties", handle, loader.MetricProperties)
    return Metric(text(metric.name), metric.metricType, text(metric.resultUnits))


class Stream:
    """One device sampling one group, until `cleanup` closes."""

    def __init__(self, device: Device, group: str, period_ns: int, cleanup: ExitStack) -> None:
        self.device = device
        self.group = device.groups[group]
        context, self._streamer, size = c_void_p(), c_void_p(), c_size_t()
        description = loader.StreamerDescription(notifyEveryNReports=BUFFER_REPORTS, samplingPeriod=period_ns)
        try:
            self.metrics = [_metric(handle) for handle in listed("zetMetricGet", self.group)]
            call("zeContextCreate", device.driver, loader.ContextDescription(), context)
            cleanup.callback(call, "zeContextDestroy", context)
            call("zetContextActivateMetricGroups", context, device.handle, 1, c_void_p(self.group))
            cleanup.callback(call, "zetContextActivateMetricGroups", context, device.handle, 0, None)
            call("zetMetricStreamerOpen", context, device.handle, self.group, description, None, self._streamer)
            cleanup.callback(call, "zetMetricStreamerClose", self._streamer)
            # A size of 0 asks for the largest read that there can be, not for what is waiting.
            call("zetMetricStreamerReadData", self._streamer, _ALL_REPORTS, size, None)
        except DriverError as error:
            raise UserError(
                f"device {device.name} cannot stream {group} ({error}); close any other GPU profiler; {_ACCESS}"
            ) from None
        self.period_ns: int = description.samplingPeriod  # the driver rounds it to one that the hardware has
        self._buffer = create_string_buffer(size.value)

    def read(self) -> bytes | None:
        """The raw reports since the last read, or None if the device dropped some."""
        size = c_size_t(len(self._buffer))
        # With several tiles, a read that warns stops halfway and leaves a buffer that isn't safe to decode.
        if call("zetMetricStreamerReadData", self._streamer, _ALL_REPORTS, size, self._buffer):
            return None
        if size.value > len(self._buffer):
            raise DriverError(f"the driver claims a read of {size.value} bytes into a buffer of {len(self._buffer)}")
        return string_at(self._buffer, size.value)
