# Where runs go. Hydra itself writes nothing into a run folder, so it cannot overwrite an earlier run.
hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}_sweep
    subdir: ${hydra.job.num}
  callbacks:
    ranking:
      _target_: flogen.commands.sweep.Ranking
