"""Hardware counters from Level Zero devices. The driver is only ever loaded in the collector's own process."""

from axsweep.probes.level_zero.collector import Collector, check_available, describe_devices

__all__ = ["Collector", "check_available", "describe_devices"]
