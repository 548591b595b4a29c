# Optuna, minimising the validation error. Needs the optuna extra.
defaults:
  - optuna

direction: minimize
n_trials: 20
n_jobs: 1
sampler:
  seed: 0
params:
  optimizer.lr: tag(log, interval(3e-4, 1e-2))
  optimizer.weight_decay: tag(log, interval(1e-3, 0.3))
