# Hardware counters from each Level Zero device. `axsweep doctor` lists the groups.
kind: level_zero
group: ComputeBasic
period_ms: 1.0
