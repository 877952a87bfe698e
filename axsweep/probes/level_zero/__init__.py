"""Hardware counters from Level Zero devices. The driver is only ever loaded in the collector's own process."""

from axsweep.probes.level_zero.collector import Collector, check_available, describe_devices
from axsweep.probes.level_zero.protocol import Collected

__all__ = ["Collected", "Collector", "check_available", "describe_devices"]
