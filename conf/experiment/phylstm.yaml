# @package _global_
# A magnet's field from its current: hysteresis and eddy currents.
defaults:
  - /data: dipole
  - /model: phylstm3
  - /eddy: filter
  - /loss: bouc_wen
  - _self_

experiment: phylstm.experiment

trainer:
  steps: 3000
  batch_size: 16
