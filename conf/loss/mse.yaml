# The classic objective, with floGen's weights.
defaults:
  - default

norm: mse
index: {weight: 1e-4}
force: {weight: 0.0}
