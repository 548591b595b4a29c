# One worker for each visible GPU, or two on a machine without. Needs the joblib extra.
defaults:
  - joblib

n_jobs: ${gpu_count:2}
batch_size: "1"
