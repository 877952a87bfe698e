# Each pass stops once its 95% interval is within settle_pct, or else at its cap.
warmup: 10
iterations: 1000
latency_seconds: 1
seconds: 6
device_seconds: 1
settle_pct: 1
