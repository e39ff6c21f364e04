# Copy this folder to add your partition and account under default-resources.
executor: slurm
jobs: 100
retries: 2  # each retry doubles the job's memory and time
latency-wait: 60  # outputs appear late on network file systems
rerun-incomplete: true
# default-resources:
#   slurm_partition: normal
#   slurm_account: my-group
# Without SLURM accounting, `sacct` fails. Ask for a MinJobAge of 600 or more, and set:
# slurm-status-command: squeue
