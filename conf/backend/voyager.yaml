# Axelera's Voyager SDK, measured by its own benchmark. Give the SDK's interpreter as backend.python.
kind: voyager

# Where the SDK's result holds each quantity. The vendor hasn't published most of these spellings: if a run's
# notes list other keys, correct the right-hand side. What a quantity means is fixed by the schema version.
keys:
  latency:
    count: latency.count
    min: latency.min
    mean: latency.mean
    p50: latency.p50
    p95: latency.p95
    p99: latency.p99
    p99_9: latency.p99_9
    max: latency.max
    stddev: latency.stddev
    jitter: latency.jitter
  throughput:
    fps: throughput.fps
    frames: throughput.frames
    seconds: throughput.seconds
    in_flight: throughput.in_flight
  device_throughput:
    fps: device_throughput.fps
    frames: device_throughput.frames
    seconds: device_throughput.seconds
    in_flight: device_throughput.in_flight
  source:
    queue_mean: source.queue_mean
    queue_min: source.queue_min
    queue_max: source.queue_max
    queue_capacity: source.queue_capacity
  resources:
    cpu_cores: resources.cpu_cores
    cpu_count: resources.cpu_count
    peak_mem_mb: resources.peak_mem_mb
  occupancy:
    host_cores_used: occupancy.host_cores_used
    host_cores_available: occupancy.host_cores_available
    in_flight_depth: occupancy.in_flight_depth
    device_pct: occupancy.device_pct
  host_device:
    device_ms: host_device.device_ms
    host_ms: host_device.host_ms
