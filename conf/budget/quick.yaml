warmup: 10
iterations: 200
latency_seconds: 1
seconds: 2
device_seconds: 1
