# Warm-up, then the same factor every step.
shape: exponential
warmup: 0.03  # share of the run spent rising to the peak rate
decay: 0.97  # share of the run, at its end, spent falling
final: 0.01  # last rate over peak rate
