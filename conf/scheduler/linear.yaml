# Warm-up, a flat part, then a straight fall.
shape: linear
warmup: 0.03  # share of the run spent rising to the peak rate
decay: 0.7  # share of the run, at its end, spent falling
final: 0.0  # last rate over peak rate
