kind: slurm
partition: null
constraint: null
gres: null
mem: null # such as 8G; by default, all that the partition gives
parallel: 8 # jobs queued or running at once
