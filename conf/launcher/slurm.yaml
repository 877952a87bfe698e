kind: slurm
partition: null
constraint: null
gres: null
parallel: 8 # jobs queued or running at once
