defaults:
  - optimizer: muon
  - scheduler: linear
  - folders
  - _self_
  - experiment: airfoil
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
resume: null  # a run folder to continue
trust: false  # let a checkpoint build classes that are not flogen's own
trainer:
  epochs: null  # null: as many as make `steps` steps, but at most `max_epochs`
  steps: 3000
  max_epochs: 300
  batch_size: 16  # over all processes
  clip: 1.0  # largest gradient norm, or null
  patience: null  # stop after this many epochs without a better validation error
  device: auto  # auto, cpu, cuda or cuda:N
  precision: auto  # auto (bf16 where the hardware has it), float32 or bf16
  cuda_graph: true
  compile: null  # null: torch.compile only for GPU runs long enough to repay it
