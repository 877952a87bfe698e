"""Hardware counters from Level Zero devices. The driver is only ever loaded in the collector's own process."""
