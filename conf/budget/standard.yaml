warmup: 10
iterations: 1000
latency_seconds: 10
seconds: 10
device_seconds: 10
