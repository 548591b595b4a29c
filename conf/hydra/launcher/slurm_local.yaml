# The Slurm launcher's jobs as local processes, to try a sweep before submitting it.
defaults:
  - submitit_local

timeout_min: 240
