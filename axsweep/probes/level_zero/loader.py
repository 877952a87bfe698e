"""The part of Level Zero's C interface that metrics need, through ctypes on the system's loader."""

import ctypes
from ctypes import POINTER, Structure, c_char, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from typing import Any, ClassVar, TypeVar

from axsweep.errors import UserError

LIBRARY = "libze_loader.so.1"
MULTI_METRICS_EXTENSION = "ZET_experimental_calculate_multiple_metrics"
SAMPLING_TIME_BASED = 2
CALCULATE_VALUES = 0


class Result(IntEnum):
    SUCCESS = 0
    NOT_READY = 1
    ERROR_DEVICE_LOST = 0x70000001
    ERROR_OUT_OF_HOST_MEMORY = 0x70000002
    ERROR_INSUFFICIENT_PERMISSIONS = 0x70010000
    ERROR_NOT_AVAILABLE = 0x70010001
    ERROR_DEPENDENCY_UNAVAILABLE = 0x70020000
    WARNING_DROPPED_DATA = 0x70020001
    ERROR_UNINITIALIZED = 0x78000001
    ERROR_UNSUPPORTED_VERSION = 0x78000002
    ERROR_UNSUPPORTED_FEATURE = 0x78000003
    ERROR_INVALID_ARGUMENT = 0x78000004
    ERROR_HANDLE_OBJECT_IN_USE = 0x78000006
    ERROR_INVALID_SIZE = 0x78000008
    ERROR_UNKNOWN = 0x7FFFFFFE


class MetricType(IntEnum):
    DURATION = 0
    EVENT = 1
    EVENT_WITH_RANGE = 2
    THROUGHPUT = 3
    TIMESTAMP = 4
    FLAG = 5
    RATIO = 6
    RAW = 7


class ValueType(IntEnum):
    UINT32 = 0
    UINT64 = 1
    FLOAT32 = 2
    FLOAT64 = 3
    BOOL8 = 4


class DriverError(UserError):
    """The driver refused a call, or gave an answer that doesn't add up."""

    def __init__(self, message: str, result: int | None = None) -> None:
        super().__init__(message)
        self.result = result


class Tagged(Structure):
    """A structure that opens by naming its own type."""

    STYPE: int
    _fields_: ClassVar[Any] = (("stype", c_uint32), ("pNext", c_void_p))

    def __init__(self, **fields: int) -> None:
        super().__init__(stype=self.STYPE, **fields)


_Text = c_char * 256
_Uuid = c_uint8 * 16
T = TypeVar("T", bound=Tagged)


def _words(names: str) -> list[tuple[str, type[c_uint32]]]:
    return [(name, c_uint32) for name in names.split()]


class ExtensionProperties(Structure):
    _fields_ = (("name", _Text), ("version", c_uint32))


class DriverProperties(Tagged):
    STYPE = 0x1
    _fields_ = (("uuid", _Uuid), ("driverVersion", c_uint32))


class DeviceProperties(Tagged):
    STYPE = 0x3
    _fields_ = (
        *_words("type vendorId deviceId flags subdeviceId coreClockRate"),
        ("maxMemAllocSize", c_uint64),
        *_words("maxHardwareContexts maxCommandQueuePriority numThreadsPerEU physicalEUSimdWidth"),
        *_words("numEUsPerSubslice numSubslicesPerSlice numSlices"),
        ("timerResolution", c_uint64),
        *_words("timestampValidBits kernelTimestampValidBits"),
        ("uuid", _Uuid),
        ("name", _Text),
    )


class ContextDescription(Tagged):
    STYPE = 0xD
    _fields_ = _words("flags")


class GroupProperties(Tagged):
    STYPE = 0x1
    _fields_ = (("name", _Text), ("description", _Text), *_words("samplingType domain metricCount"))


class MetricProperties(Tagged):
    STYPE = 0x2
    _fields_ = (
        *((name, _Text) for name in ("name", "description", "component")),
        *_words("tierNumber metricType resultType"),
        ("resultUnits", _Text),
    )


class StreamerDescription(Tagged):
    STYPE = 0x3
    _fields_ = _words("notifyEveryNReports samplingPeriod")


class TypedValue(Structure):
    """`value` is a union, to be read as `type` says."""

    _fields_ = (("type", c_uint32), ("value", c_uint64))


_Handle, _Count, _Pointer = c_void_p, POINTER(c_uint32), c_void_p
_RAW_DATA = (_Handle, c_uint32, c_size_t, _Pointer)
ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "zeInit": (c_uint32,),
    "zeDriverGet": (_Count, _Pointer),
    "zeDriverGetProperties": (_Handle, POINTER(DriverProperties)),
    "zeDriverGetExtensionProperties": (_Handle, _Count, _Pointer),
    "zeDeviceGet": (_Handle, _Count, _Pointer),
    "zeDeviceGetProperties": (_Handle, POINTER(DeviceProperties)),
    "zeContextCreate": (_Handle, POINTER(ContextDescription), POINTER(_Handle)),
    "zeContextDestroy": (_Handle,),
    "zetMetricGroupGet": (_Handle, _Count, _Pointer),
    "zetMetricGroupGetProperties": (_Handle, POINTER(GroupProperties)),
    "zetMetricGet": (_Handle, _Count, _Pointer),
    "zetMetricGetProperties": (_Handle, POINTER(MetricProperties)),
    "zetContextActivateMetricGroups": (_Handle, _Handle, c_uint32, POINTER(_Handle)),
    "zetMetricStreamerOpen": (_Handle, _Handle, _Handle, POINTER(StreamerDescription), _Handle, POINTER(_Handle)),
    "zetMetricStreamerReadData": (_Handle, c_uint32, POINTER(c_size_t), _Pointer),
    "zetMetricStreamerClose": (_Handle,),
    "zetMetricGroupCalculateMetricValues": (*_RAW_DATA, _Count, _Pointer),
    "zetMetricGroupCalculateMultipleMetricValuesExp": (*_RAW_DATA, _Count, _Count, _Pointer, _Pointer),
}


@cache
def _function(name: str) -> Any:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError as error:
        raise UserError(
            f"the Level Zero loader didn't load ({error}); install it (libze1 on Debian and Ubuntu)"
        ) from None
    if not hasattr(library, name):
        raise DriverError(f"{LIBRARY} has no {name}", Result.ERROR_UNSUPPORTED_FEATURE)
    function = library[name]
    function.argtypes, function.restype = ARGUMENTS[name], c_uint32
    return function


def call(name: str, *arguments: Any) -> bool:
    """Whether the driver warned that it dropped data. Raises DriverError for anything else but success."""
    result: int = _function(name)(*arguments)
    if result not in (Result.SUCCESS, Result.WARNING_DROPPED_DATA):
        shown = next((f"ZE_RESULT_{known.name}" for known in Result if known == result), hex(result))
        raise DriverError(f"{name} gave {shown}", result)
    return result == Result.WARNING_DROPPED_DATA


def listed(name: str, *owner: int, item: Any = _Handle) -> list[Any]:
    """What a function lists, asked once for the count and once for the items."""
    count = c_uint32()
    call(name, *owner, count, None)
    items = (item * count.value)()
    if count.value:
        call(name, *owner, count, items)
    return list(items[: count.value])


def properties(name: str, handle: int, kind: type[T]) -> T:
    filled = kind()
    call(name, handle, filled)
    return filled


def text(field: bytes) -> str:
    return field.decode(errors="replace")
