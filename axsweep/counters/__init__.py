"""Hardware counters from Level Zero devices. The driver is only ever loaded in the collector's own process."""

from axsweep.counters.collector import Collector, check_available, describe_devices
from axsweep.counters.protocol import Collected

__all__ = ["Collected", "Collector", "check_available", "describe_devices"]
