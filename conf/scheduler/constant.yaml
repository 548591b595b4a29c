# One rate throughout.
shape: linear
warmup: 0.0  # share of the run spent rising to the peak rate
decay: 0.0  # share of the run, at its end, spent falling
final: 1.0  # last rate over peak rate
