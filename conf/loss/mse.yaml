# The classic objective, with floGen's weights.
defaults:
  - default

norm: mse
code: {weight: 0.1}
index: {weight: 1e-4}
force: {weight: 0.0}
